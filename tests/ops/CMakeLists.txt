warpset_test(ops core warpset::ops)
