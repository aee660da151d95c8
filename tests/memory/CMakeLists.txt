warpset_test(memory core warpset::memory)
