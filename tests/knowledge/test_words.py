"""A name is evidence only by its whole words."""

import pytest

from flake8_keras_leaks.knowledge import words

# For each list, names that it matches and names that it does not.
NAMES = {
    "RELEASE": (
        "clear_session resetKeras freemem free_all_gpu_memory cleanup do_tear_down resetTF",
        "clean_paragraphs clear_members reset_platform free_text unclear_session memory_is_free",
    ),
    "FRESH_START": (
        "reset purge_everything fresh_start tidy_up clear_cache gc_collect",
        "clean_paragraphs clear_output reset_counters freeze presets state",
    ),
    "CACHE_OR_PROCESS": (
        "cachetools.cached diskcache.memoize pebble.concurrent.process a.processify a.run_once",
        "memory_profiler.profile text.preprocess a.concentrate a.memorable",
    ),
    "SESSION": ("sess tf_session trainSess", "assess possession session_id"),
    "HOLDS_ITS_MODEL": ("h best_history all_callbacks", "histogram whistle self"),
    "SMALL_ARRAY": ("train_mean x_std xmax class_weights", "meaning grayscaled bolivar stdin"),
    "BATCHES": ("metadata_ds trainLoader dataloader x_batch n_epochs", "words downloader"),
    "META_LEARNING": ("tasks meta_batch inner_step", "metadata_ds winners adapter_rows"),
    "LENGTH": ("timesteps n_time_steps seq_length MAX_WORDS maxlen", "maximum steps"),
    "SEEDING": ("set_seed seed_everything reseed", "seedlings linseed"),
    "OPENS_A_GRAPH": ("as_default Session sess", "assess"),
    "HAS_NO_SIZE": ("LeakyReLU SpatialDropout2D", "Dense Conv2D"),
}


@pytest.mark.parametrize("name", NAMES)
def test_whole_words_match_and_parts_of_words_do_not(name):
    matching, others = map(str.split, NAMES[name])
    assert list(filter(getattr(words, name).matches, matching + others)) == matching
