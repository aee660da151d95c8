// The text and .npy readers, without a server.
#include <cmath>
#include <cstring>
#include <random>

#include "absl/strings/str_cat.h"
#include "warpset/base/npy.h"
#include "warpset/cli/number.h"
#include "warpset/cli/number_list.h"
#include "warpset/tests/client/support/process.h"

namespace warpset::internal::cli {
namespace {

using std::string_literals::operator""s;

auto Refused(const std::string& text) {
  return test::FailsWith(absl::StatusCode::kInvalidArgument, text);
}

// Such as "int64: 1 2", or the error.
std::string Shown(std::string_view text, std::optional<DType> dtype = {}) {
  const absl::StatusOr<NumberList> list = ParseNumberList(text, dtype);
  if (!list.ok()) return std::string(list.status().message());
  std::string shown = absl::StrCat(DTypeName(list->dtype), ":");
  for (size_t at = 0; at < list->bytes.size(); at += ByteWidth(list->dtype)) {
    AppendElement(list->dtype, &list->bytes[at], shown += ' ');
  }
  return shown;
}

TEST(NumberListTest, ReadsAListHoweverItWasSaved) {
  for (const std::string& text :
       {"1\n-2\n30"s, "1\r\n-2\r\n30\r\n"s, "1\r-2\r30\r"s,
        "\xEF\xBB\xBF"
        "1\n-2\n30\n"s,
        "\n\n +1\t\n\n-2\n030\n\n"s, "\"1\"\n'-2'\n\" 30 \"\n\"\"\n"s, "1,-2,30"s, "1; -2; 30;\n"s,
        "1 -2\t30\n\n"s, "id\n1\n-2\n30"s, "2024 opt-outs\n\n\"user id\"\n1\n-2\n30"s,
        "IDs\n-----\n1,-2,30"s, ",id,\n,1,\n,,\n,-2,\n,30,\n"s}) {
    EXPECT_EQ(Shown(text), "int64: 1 -2 30") << text;
  }
  EXPECT_EQ(Shown(""), "int64:");
  EXPECT_EQ(Shown("id\n", DType::kUint8), "uint8:");
  EXPECT_THAT(ParseNumberList("Title\n\nid\n1", {})->skipped,
              testing::ElementsAre("line 1: \"Title\"", "line 3: \"id\""));
}

TEST(NumberListTest, SkipsTitlesThatHaveDigits) {
  for (const char* title :
       {"2024-03-01", "1/3/24 12:00", "1.3.2024", "2024-03-01T12:00:00Z", "2024Q1", "2024_ids",
        "=== 2024 ===", "# 2024", "2024\u5E74", "Opt-outs\n2024-03-01", "2024\nid",
        "2024.03\r\n\r\n\"user id\"", "3 2024,\n,\nid,"}) {
    EXPECT_EQ(Shown(absl::StrCat(title, "\n1\n2\n")), "int64: 1 2") << title;
  }
  for (const char* text : {"$5\n6", "- 5\n6", "\u22125\n6", "1.234.567\n8", "0x1F\n6", "5\nNA\n6",
                           "5\nx7\n6", "5\nTotal", "id\n5\nunknown\n6", "1\n2\nid\n3",
                           "10,20,30,40,50,60,70\nmore\n80", "2024-03-01\n2024-03-02"}) {
    EXPECT_THAT(ParseNumberList(text, {}), Refused("line ")) << text;
  }
}

TEST(NumberListTest, ChoosesADTypeThatLosesNothing) {
  EXPECT_EQ(Shown("-9223372036854775808 9007199254740993"),
            "int64: -9223372036854775808 9007199254740993");
  EXPECT_EQ(Shown("1 18446744073709551615"), "uint64: 1 18446744073709551615");
  EXPECT_EQ(Shown("1 2.5 1e-3 -0.0"), "float64: 1.0 2.5 0.001 -0.0");
  EXPECT_EQ(Shown("nan\n-inf"), "float64: nan -inf");
  EXPECT_EQ(Shown("5.0 6.000000e+00", DType::kUint8), "uint8: 5 6");
  EXPECT_EQ(Shown("1.2E+17", DType::kFloat64), "float64: 1.2e+17");
  EXPECT_EQ(Shown("0 1", DType::kBool), "bool: 0 1");
}

TEST(NumberListTest, RefusesWhatIsAmbiguousWithTheLineAndTheCause) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"1,234\n5,678", "line 1: \"1,234\" is several columns, or has a thousands separator"},
           {"999\n1,234", "line 2: \"1,234\" is several columns"},
           {"id\tage\n1\t2\n3\t4", "line 2: \"1\\t2\" is several columns"},
           {"id,age\n1,2", "line 2: \"1,2\" is several columns"},
           {"5,bob\n6,eve", "line 1: \"5,bob\" is several columns"},
           {"1,\n,2", "line 2: \",2\" is not in the column"},
           {"\"1,234\"", "line 1: \"1,234\" has a thousands separator"},
           {"1,5;2,5", "mixes separators"},
           {"7\n1.2E+17", "line 2: \"1.2E+17\" may be an ID that has lost digits"},
           {"9007199254740993.0", "may be an ID"},
           {"9007199254740993\n0.5", "line 1: \"9007199254740993\" would be rounded"},
           {"18446744073709551616", "doesn't fit 64 bits"},
           {"-1\n18446744073709551615", "line 1: \"-1\" is negative"},
           {"id\n12x4\n5", "line 2: \"12x4\" is not a number"},
           {"id\n#N/A\n5", "line 2: \"#N/A\" is not a number"},
           {"id\n\uFF11\n5", "line 2: \"\\xef\\xbc\\x91\" is not a number"},
           {"1\n2\nTotal", "line 3: \"Total\" is not a number"},
           {"1\n\x1b[2J", "line 2: \"\\x1b[2J\" is not a number"},
           {"ab12\ncd34", "no list of numbers follows"},
           {"id\nabout 5,6,7", "line 2: \"about 5,6,7\" is not a number"},
           {"\xFF\xFEi\0d\0"s, "not UTF-8 text; save it as UTF-8"},
           {"1\0"s, "not UTF-8 text"}}) {
    EXPECT_THAT(ParseNumberList(text, {}), Refused(message)) << text;
  }
  EXPECT_THAT(ParseNumberList("256", DType::kUint8), Refused("doesn't fit uint8"));
  EXPECT_THAT(ParseNumberList("5.000", DType::kInt32), Refused("not written as an integer"));
  EXPECT_THAT(ParseNumberList("1.2E+17", DType::kUint64), Refused("lost digits"));
  EXPECT_THAT(ParseNumberList("16777217", DType::kFloat32), Refused("would be rounded"));
}

TEST(NumberListTest, ReadsBackRandomElementsInRandomLayouts) {
  std::mt19937_64 random(1);
  const auto pick = [&](const std::vector<std::string>& from) {
    return from[random() % from.size()];
  };
  for (int round = 0; round < 2000; ++round) {
    const DType dtype = kAllDTypes[1 + random() % (kAllDTypes.size() - 1)];
    const std::string line_break = pick({"\n", "\r\n", "\n\n"});
    const std::string between = pick({line_break, line_break, ",", ", ", ";", " ", "\t"});
    const std::string quote = pick({"", "\"", "'"});
    std::string text = pick({"", "\xEF\xBB\xBF"});
    text += pick({"", "id" + line_break, absl::StrCat("Top 10", line_break, "id", line_break)});
    std::string expected = absl::StrCat(DTypeName(dtype), ":");
    for (int count = 1 + random() % 20; count > 0; --count) {
      const uint64_t bits = random() >> (random() % 2 == 0 ? 0 : random() % 64);
      std::string number;
      AppendElement(dtype, reinterpret_cast<const std::byte*>(&bits), number);
      absl::StrAppend(&text, quote, number, quote, count > 1 ? between : pick({"", line_break}));
      absl::StrAppend(&expected, " ", number);
    }
    ASSERT_EQ(Shown(text, dtype), expected) << text;
  }
}

TEST(NumberListTest, NeverDropsADigitOfRandomTextWithoutSayingSo) {
  constexpr std::string_view kAlphabet = "11111,; \t\r\n\n\"'x";
  std::mt19937 random(2);
  int accepted = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string text(random() % 12, ' ');
    for (char& c : text) c = kAlphabet[random() % kAlphabet.size()];
    const absl::StatusOr<NumberList> list = ParseNumberList(text, {});
    if (!list.ok()) {
      ASSERT_THAT(list, Refused("line ")) << text;
    } else if (list->skipped.empty()) {
      ASSERT_EQ(std::ranges::count(Shown(text), '1'), std::ranges::count(text, '1')) << text;
      ++accepted;
    }
  }
  EXPECT_GT(accepted, 1000);
}

absl::StatusOr<BinaryLayout> Npy(const std::string& descr, const std::string& shape,
                                 int64_t data_bytes, char version = 1) {
  const std::string dict =
      absl::StrCat("{'descr': ", descr, ", 'fortran_order': False, 'shape': ", shape, ", }\n");
  const std::string header = std::string(kNpyMagic) + version + '\0' +
                             static_cast<char>(dict.size()) +
                             std::string(version == 1 ? 1 : 3, '\0') + dict;
  return ParseNpyHeader(header, std::ssize(header) + data_bytes);
}

TEST(NpyTest, ReadsEveryVersionAndByteOrder) {
  for (const char version : {1, 2, 3}) {
    const auto layout = Npy("'>u2'", "(3,)", 6, version);
    ASSERT_THAT(layout, test::Succeeds());
    EXPECT_TRUE(layout->dtype == DType::kUint16 && layout->length == 3 && layout->big_endian);
  }
  EXPECT_EQ(Npy("'|b1'", "(4, 1)", 4)->length, 4);
  EXPECT_EQ(Npy("'<f4'", "()", 4)->length, 1);
  for (const DType dtype : kAllDTypes) {
    const auto layout = ParseNpyHeader(FormatNpyHeader(dtype, 5), 128 + 5 * ByteWidth(dtype));
    EXPECT_TRUE(layout.ok() && layout->dtype == dtype && !layout->big_endian);
  }
}

TEST(NpyTest, NamesWhatItCantRead) {
  EXPECT_THAT(Npy("'<i8'", "(2, 3)", 48), Refused("one dimension"));
  EXPECT_THAT(Npy("'<f2'", "(1,)", 2), Refused("\"<f2\""));
  EXPECT_THAT(Npy("'|O'", "(1,)", 9), Refused("\"|O\""));
  EXPECT_THAT(Npy("[('id', '<i8')]", "(1,)", 8), Refused("records"));
  EXPECT_THAT(Npy("'<i8'", "(2,)", 15), Refused("cut short"));
  EXPECT_THAT(Npy("'<i8'", "(2305843009213693952,)", 0), Refused("cut short"));
  EXPECT_THAT(Npy("'<i8'", "(1,)", 200), Refused("more than one array"));
  EXPECT_THAT(Npy("'<i8'", "(-1,)", 8), Refused("damaged"));
  EXPECT_THAT(Npy("'<i8'", "(1,)", 8, 4), Refused("version is 4"));
  EXPECT_THAT(ParseNpyHeader("PK", 2), Refused("not a .npy file"));
}

TEST(NpyTest, AcceptsADamagedHeaderOnlyIfItAccountsForTheFile) {
  std::mt19937 random(3);
  for (int round = 0; round < 20'000; ++round) {
    std::string file = FormatNpyHeader(DType::kInt32, 2) + std::string(8, '\0');
    file[random() % 80] = static_cast<char>(random());
    if (round % 4 == 0) file.resize(random() % file.size());
    const auto layout = ParseNpyHeader(file, std::ssize(file));
    if (!layout.ok()) continue;
    ASSERT_EQ(layout->offset + layout->length * ByteWidth(layout->dtype), std::ssize(file));
  }
}

}  // namespace
}  // namespace warpset::internal::cli
