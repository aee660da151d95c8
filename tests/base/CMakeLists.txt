warpset_test(base core warpset::base)
