warpset_test(cuda core warpset_test_support)
