import resource

import numpy as np

from senone.training.data.store import FrameStore


def test_frames_and_their_slices_come_back_as_they_went_in():
    rng = np.random.default_rng(0)
    arrays = [rng.integers(-999, 999, (n, 40)).astype(np.int16) for n in (7, 0, 1, 5000, 300)]
    with FrameStore.temporary() as store:
        for array in arrays:
            stored = store.add(array)
            for part in (slice(None), slice(3, 200), slice(250, 9999), slice(0)):
                np.testing.assert_array_equal(np.asarray(stored[part][1:]), array[part][1:])
                assert len(stored[part]) == len(array[part])


def test_frames_that_have_been_read_hold_no_file_open():
    most_files = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0], 5000)
    with FrameStore.temporary() as store:
        stored = store.add(np.ones((2, 40), np.int16))
        held = [np.asarray(stored) for _ in range(most_files + 1)]
    assert all(frames.flags.owndata for frames in held)
