#include "warpset/cli/expression.h"

#include <bit>
#include <map>
#include <random>

#include "absl/strings/str_cat.h"
#include "warpset/tests/client/support/process.h"

namespace warpset::internal::cli {
namespace {

TEST(ExpressionTest, NamesTheColumnAndTheCause) {
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {"", "column 1, at the end: expected a name"},
           {"a | b & c", "column 7, at \"& c\": mixing | with & needs parentheses"},
           {"a -b", "- needs a space on each side"},
           {"a- b", "- needs a space on each side"},
           {"(a)-(b)", "- needs a space on each side"},
           {"a b", "column 3, at \"b\": expected |, &, ^ or -"},
           {"a |", "expected a name"},
           {"(a | b", "expected )"},
           {"a)", "closes nothing"},
           {std::string(1'000'000, '('), "nest more than 100 deep"}}) {
    EXPECT_THAT(ParseSetExpression(text),
                test::FailsWith(absl::StatusCode::kInvalidArgument, message));
  }
  EXPECT_THAT(
      ParseSetExpression(std::string(kMaxNesting, '(') + "a" + std::string(kMaxNesting, ')')),
      test::Succeeds());
}

// Sets of the numbers below 64, as bit masks.
class RandomExpressionTest : public test::ServedTest {
 protected:
  struct Sample {
    std::string text;
    uint64_t set = 0;
  };

  static std::vector<uint32_t> Members(uint64_t set) {
    std::vector<uint32_t> members;
    for (; set != 0; set &= set - 1) members.push_back(std::countr_zero(set));
    return members;
  }

  Sample Chain(int depth) {
    const char symbol = "|&^-"[random_() % 4];
    Sample left = Operand(depth);
    for (int count = random_() % 4; count > 0; --count) {
      const Sample right = Operand(depth);
      const std::string space(random_() % 2 + (symbol == '-' ? 1 : 0), ' ');
      absl::StrAppend(&left.text, space, std::string(1, symbol), space, right.text);
      left.set = symbol == '|'   ? left.set | right.set
                 : symbol == '&' ? left.set & right.set
                 : symbol == '^' ? left.set ^ right.set
                                 : left.set & ~right.set;
    }
    return left;
  }

  Sample Operand(int depth) {
    if (depth == 0 || random_() % 2 == 0) return names_[random_() % names_.size()];
    const Sample inner = Chain(depth - 1);
    return {"(" + inner.text + ")", inner.set};
  }

  std::mt19937_64 random_{1};
  std::vector<Sample> names_;
};

TEST_F(RandomExpressionTest, AgreesWithBitMasks) {
  for (const char* name : {"a", "opt-out", "2024.v_1", "b-"}) {
    // Unsorted, and with a duplicate.
    std::vector<uint32_t> members = Members(names_.emplace_back(name, random_()).set);
    members.push_back(members.front());
    ASSERT_THAT(client_.Put(name, members), test::Succeeds());
  }
  for (int round = 0; round < 200; ++round) {
    const Sample sample = Chain(3);
    const absl::StatusOr<LazyArray> set = ParseSetExpression(sample.text);
    ASSERT_THAT(set, test::Succeeds()) << sample.text;
    ASSERT_EQ(Get<uint32_t>(*set), Members(sample.set)) << sample.text;
  }
}

}  // namespace
}  // namespace warpset::internal::cli
