"""Runs real harnesses against a scripted model, with loggia reading the files that they write."""
