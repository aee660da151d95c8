// Included first in a sanitizer's build. Abseil and Protobuf lay out their classes differently when
// they see a sanitizer, and the libraries that we link were built without one.
#pragma once

#include "absl/base/config.h"

#undef ABSL_HAVE_ADDRESS_SANITIZER
#undef ABSL_HAVE_THREAD_SANITIZER
