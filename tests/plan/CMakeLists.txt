warpset_test(plan core warpset::plan warpset_test_reference)
