//! Prices one response of a model, at the rates of its own time.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::SystemTime,
};

use genai_prices::{Calculator, PriceRequest};
use quick_cache::sync::Cache;
use xxhash_rust::xxh3::xxh3_64;

use super::{schedule::Schedule, total::UNITS_PER_USD};
use crate::{
    model::Usage,
    support::{platform, time::Time},
};

/// Rates change at midnight, or at a whole or half hour for providers with cheaper nights.
const PERIOD_MS: i64 = 30 * 60_000;
const MAX_CACHED_PERIODS: usize = 4096;
const MAX_CACHED_SCHEDULES: usize = 256;
/// The table's providers to try for a model. `None` goes by the model's name alone, `litellm` takes
/// a name such as `openai/gpt-5`, and `aws` takes one such as `us.anthropic.claude-…`.
const PROVIDERS: [Option<&str>; 3] = [None, Some("litellm"), Some("aws")];

static CURRENT: OnceLock<Prices> = OnceLock::new();
static IS_LOADING: AtomicBool = AtomicBool::new(false);

/// Everything about a response's tokens that decides its price.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct BilledTokens {
    pub usage: Usage,
    /// The part of `usage.cache_write` that stays cached for an hour, and so costs more.
    pub long_cache_write: u64,
    /// True if these are the tokens of many requests, so their number says nothing about a tier.
    pub is_total: bool,
}

pub(crate) struct Prices {
    /// The user's prices, which are tried first.
    own: Option<Calculator>,
    /// Identifies the user's prices, so that stored sums can be told to be out of date.
    pub version: u64,
    /// The key is the hash of a model's name, and the number of a period.
    by_period: Cache<(u64, i64), Option<Arc<Schedule>>>,
    by_signature: Cache<(u64, [u64; 2]), Arc<Schedule>>,
}

impl Prices {
    /// Returns the prices of this process. They are the same for all of its life.
    pub fn current() -> &'static Self {
        CURRENT.get_or_init(|| Self::new(None, 0))
    }

    /// Adds the user's prices, in the JSON form of genai-prices. Call it before anything is priced.
    pub fn install(json: &str) -> anyhow::Result<()> {
        let own = Calculator::from_json(json.trim_start_matches('\u{feff}'))?;
        let prices = Self::new(Some(own), xxh3_64(json.as_bytes()));
        CURRENT
            .set(prices)
            .map_err(|_| anyhow::anyhow!("the prices are already in use"))
    }

    /// Starts to load the bundled table, which otherwise delays the first response that is priced.
    pub fn start_loading() {
        IS_LOADING.store(true, Ordering::SeqCst);
        tokio::task::spawn_blocking(|| {
            Self::wait_until_loaded();
            // Parsing the table takes several times the memory that it keeps.
            platform::release_free_memory();
        });
    }

    /// Returns whether [`price`](Self::price) would have to wait for the bundled table.
    pub fn is_loading() -> bool {
        IS_LOADING.load(Ordering::SeqCst)
    }

    /// Blocks until [`is_loading`](Self::is_loading) is false.
    pub fn wait_until_loaded() {
        if Self::is_loading() {
            _ = Calculator::bundled();
            IS_LOADING.store(false, Ordering::SeqCst);
        }
    }

    fn new(own: Option<Calculator>, version: u64) -> Self {
        Self {
            own,
            version,
            by_period: Cache::new(MAX_CACHED_PERIODS),
            by_signature: Cache::new(MAX_CACHED_SCHEDULES),
        }
    }

    /// Returns the price in the units of [`PriceTotal`](super::PriceTotal), or `None` if the model's
    /// price is unknown.
    pub fn price(&self, model: Option<&str>, time: Time, tokens: BilledTokens) -> Option<u64> {
        let schedule = self.schedule(model?, time)?;
        let usage = tokens.usage;
        let long_write = tokens.long_cache_write.min(usage.cache_write);
        let counts = [
            usage.input,
            usage.output,
            usage.cache_read,
            usage.cache_write - long_write,
            long_write,
            1,
        ];
        let input = if tokens.is_total {
            0
        } else {
            usage.total() - usage.output
        };
        let usd = schedule.price(counts.map(|count| count as f64), input);
        Some((usd * UNITS_PER_USD).round() as u64)
    }

    fn schedule(&self, model: &str, time: Time) -> Option<Arc<Schedule>> {
        let key = (xxh3_64(model.as_bytes()), time.0.div_euclid(PERIOD_MS));
        self.by_period.get(&key).unwrap_or_else(|| {
            let found = self.find_schedule(model, key.0, Time(key.1 * PERIOD_MS));
            self.by_period.insert(key, found.clone());
            found
        })
    }

    fn find_schedule(&self, model: &str, model_hash: u64, time: Time) -> Option<Arc<Schedule>> {
        let own = self.own.iter().flat_map(|own| {
            own.providers()
                .map(move |provider| (own, Some(provider.id())))
        });
        let bundled = PROVIDERS
            .into_iter()
            .map(|provider| (Calculator::bundled(), provider));
        own.chain(bundled).find_map(|(calculator, provider)| {
            let calculate = |usage: &genai_prices::Usage| {
                let time = SystemTime::try_from(time.timestamp()).ok()?;
                let mut request = PriceRequest::new(model, usage).with_timestamp(time);
                request.provider_id = provider;
                calculator.calculate(&request).ok()
            };
            let key = (model_hash, Schedule::signature(&calculate)?);
            let discover = || Schedule::discover(&calculate).map(Arc::new).ok_or(());
            self.by_signature.get_or_insert_with(&key, discover).ok()
        })
    }
}

#[cfg(test)]
mod tests {
    use genai_prices::UsageKey;
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::*;

    /// These have tiers, changes of price, cheaper nights, and rates for long-lived cache writes.
    const MODELS: [&str; 7] = [
        "claude-haiku-4-5",
        "claude-opus-4-6",
        "claude-sonnet-4-5",
        "gpt-5.5",
        "o3",
        "gemini-2.5-pro",
        "deepseek-chat",
    ];
    const YEARS_2025_AND_2026: std::ops::Range<i64> = 1_735_689_600_000..1_798_761_600_000;

    proptest! {
        #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_price_is_the_one_that_the_library_calculates(
            model in prop::sample::select(&MODELS[..]),
            time in YEARS_2025_AND_2026,
            [output, cache_read, short_write, long_write] in prop::array::uniform4(0..50_000_u64),
            all_input in prop_oneof![150_000..400_000_u64, 199_999..=200_001_u64, 271_999..=272_001_u64],
        ) {
            let cache_write = short_write + long_write;
            let usage = Usage { input: all_input - cache_read - cache_write, output, cache_read, cache_write };
            let tokens = BilledTokens { usage, long_cache_write: long_write, is_total: false };
            let own = Prices::current().price(Some(model), Time(time), tokens).unwrap() as f64 / UNITS_PER_USD;

            let counts = genai_prices::Usage::from([
                (UsageKey::INPUT_TOKENS, all_input as f64),
                (UsageKey::OUTPUT_TOKENS, output as f64),
                (UsageKey::CACHE_READ_TOKENS, cache_read as f64),
                (UsageKey::CACHE_WRITE_TOKENS, cache_write as f64),
                (UsageKey::CACHE_WRITE_1H_TOKENS, long_write as f64),
            ]);
            let request = PriceRequest::new(model, &counts).with_timestamp(SystemTime::try_from(Time(time).timestamp()).unwrap());
            let expected = genai_prices::calculate(&request).unwrap().total_price;
            prop_assert!((own - expected).abs() < 1e-8, "{own} is not {expected}");
        }
    }

    #[test]
    fn a_total_of_many_requests_is_priced_at_the_lowest_tier() {
        let usage = Usage {
            input: 1_000_000,
            ..Usage::default()
        };
        let price = |model, is_total| {
            let tokens = BilledTokens {
                usage,
                long_cache_write: 0,
                is_total,
            };
            Prices::current().price(Some(model), Time(YEARS_2025_AND_2026.end), tokens)
        };
        assert_eq!(price("claude-sonnet-4-5", false), Some(6_000_000_000));
        assert_eq!(
            price("anthropic/claude-sonnet-4-5", true),
            Some(3_000_000_000)
        );
        assert_eq!(price("our-own-model", true), None);
    }
}
