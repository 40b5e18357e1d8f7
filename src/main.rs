fn main() -> std::process::ExitCode {
    loggia::run()
}
