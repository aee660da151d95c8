// Prints {1, 2, 3} minus {2}, as computed by the server at argv[1].
#include <cstdio>
#include <vector>

#include "warpset/client/client.h"

int main(int, char** argv) {
  using warpset::LazyArray;
  const auto client = warpset::Client::Connect(argv[1]);
  if (!client.ok()) return 1;
  const auto rest = client->Get(
      SetDifference(LazyArray::Own(std::vector{1, 2, 3}), LazyArray::Own(std::vector{2})));
  if (!rest.ok()) return 1;
  const auto values = rest->As<int>();
  if (!values.ok()) return 1;
  for (const int value : *values) std::printf("%d\n", value);
}
