// The text and .npy readers, without a server.
#include <cmath>
#include <cstring>
#include <random>

#include "absl/strings/str_cat.h"
#include "warpset/base/npy.h"
#include "warpset/cli/number.h"
#include "warpset/cli/text_list.h"
#include "warpset/tests/client/support/process.h"

namespace warpset::internal::cli {
namespace {

using std::string_literals::operator""s;

auto Refused(const std::string& text) {
  return test::FailsWith(absl::StatusCode::kInvalidArgument, text);
}

// Such as "int64: 1 2", or the error.
std::string Shown(std::string_view text, std::optional<DType> dtype = {}) {
  const absl::StatusOr<TextList> list = ParseTextList(text, dtype);
  if (!list.ok()) return std::string(list.status().message());
  std::string shown = absl::StrCat(DTypeName(list->dtype), ":");
  for (size_t at = 0; at < list->bytes.size(); at += ByteWidth(list->dtype)) {
    AppendElement(list->dtype, &list->bytes[at], shown += ' ');
  }
  return shown;
}

TEST(TextListTest, ReadsAListHoweverItWasSaved) {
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
  EXPECT_THAT(ParseTextList("Title\n\nid\n1", {})->skipped,
              testing::ElementsAre("line 1: \"Title\"", "line 3: \"id\""));
}

TEST(TextListTest, SkipsTitlesThatHaveDigits) {
  for (const char* title :
       {"2024-03-01", "1/3/24 12:00", "1.3.2024", "2024-03-01T12:00:00Z", "2024Q1", "2024_ids",
        "=== 2024 ===", "# 2024", "2024\u5E74", "Opt-outs\n2024-03-01", "2024\nid",
        "2024.03\r\n\r\n\"user id\"", "3 2024,\n,\nid,"}) {
    EXPECT_EQ(Shown(absl::StrCat(title, "\n1\n2\n")), "int64: 1 2") << title;
  }
  for (const char* text : {"$5\n6", "- 5\n6", "\u22125\n6", "1.234.567\n8", "0x1F\n6", "5\nNA\n6",
                           "5\nx7\n6", "5\nTotal", "id\n5\nunknown\n6", "1\n2\nid\n3",
                           "10,20,30,40,50,60,70\nmore\n80", "2024-03-01\n2024-03-02"}) {
    EXPECT_THAT(ParseTextList(text, {}), Refused("line ")) << text;
  }
}

TEST(TextListTest, NeverSkipsAnIdAsATitle) {
  for (const char* id :
       {"12a45", "1234O", "A12345", "12a2024", "bob@example.com", "bob1@example.com", "12345 bob",
        "555-123-4567", "10.0.0.1", "unknown", "fafafafa-fafa-fafa-fafa-fafafafa1234"}) {
    EXPECT_THAT(Shown(absl::StrCat(id, "\n2\n3\n")), testing::StartsWith("line 1: \""s + id));
    EXPECT_THAT(Shown(absl::StrCat("id\n", id, "\n2\n")), testing::StartsWith("line 2: \""s + id));
  }
  EXPECT_EQ(Shown("12345\nunknown\n5"), "line 2: \"unknown\" is not a number");
  EXPECT_EQ(Shown("id\nabout 15\n5"), "line 2: \"about 15\" is not a number");
  EXPECT_EQ(Shown("id\nl23\n5"), "line 2: \"l23\" is not a number");
  EXPECT_EQ(Shown("12345\nbob\n5"), "line 2: \"bob\" is not a number");
  EXPECT_EQ(Shown("2024\nunknown\n5"), "line 2: \"unknown\" is not a number");
  for (const char* title :
       {"V1", "Column1", "sha256", "3rd_party_ids", "FY2024 leads", "1-Mar-24", "01Mar2024",
        "optouts_20240301.csv", "Sent by bob@example.com", "Missing users", "100 best",
        "segment_12345\nid", "Opt-outs\n25000 rows\nid", "20240301\nid", "Report\nTop 10\nid",
        "Report\nMarch 2024", "Report\nsha256", "Report\nV1"}) {
    EXPECT_EQ(Shown(absl::StrCat(title, "\n1\n2\n")), "int64: 1 2") << title;
  }
}

TEST(TextListTest, IsEmptyOnlyIfNothingElseCanBeMeant) {
  for (const char* text : {"", "\n \r\n", "user_id", "\"e-mail\",\r\n\n", "id\nid\n"}) {
    EXPECT_EQ(Shown(text), "int64:") << text;
  }
  for (const char* text :
       {"NOAUTH Authentication required.\n", "\"user id\"", R"({"error":"denied"})", "<html/>"}) {
    EXPECT_THAT(ParseTextList(text, {}), Refused("--allow-empty")) << text;
    EXPECT_THAT(ParseTextList(text, {}, {.allow_empty = true}), test::Succeeds()) << text;
  }
  EXPECT_THAT(ParseTextList("name\nbob\neve", {}, {.allow_empty = true}), Refused("no list"));
}

TEST(TextListTest, RefusesOneNumberInGroups) {
  for (const char* text : {"+44 20 7946 0958", "+1 415 555 2671", "020 7946 0958", "1,000,000",
                           "100,000", "id\n1,234,567,\n", "-1 234 567", "1,000.50", "10,00,000"}) {
    EXPECT_THAT(ParseTextList(text, {}), Refused("one number written in groups")) << text;
  }
  EXPECT_EQ(Shown("1,234"), "int64: 1 234");
  EXPECT_EQ(Shown("100,200,300"), "int64: 100 200 300");
  EXPECT_EQ(Shown("1, 234, 567"), "int64: 1 234 567");
  EXPECT_EQ(Shown("008,009,010"), "int64: 8 9 10");
  EXPECT_EQ(Shown("10115 01067"), "int64: 10115 1067");
  EXPECT_EQ(Shown("+1 -2 +3"), "int64: 1 -2 3");
  EXPECT_EQ(Shown("1,234,255", DType::kUint8), "uint8: 1 234 255");
}

TEST(TextListTest, ReadsFilesThatWereJoined) {
  const std::string mark = "\xEF\xBB\xBF";
  for (const std::string& text :
       {"id\n1\n2\nid\n3\n"s, "id\nid\n1\n\"ID\"\r\n2\r\nid\r3\rid\n"s, "1\r2\r3\n"s,
        absl::StrCat(mark, "1\r\n", mark, mark, "2\n3"), "id\n1\n2id\n3"s,
        absl::StrCat(mark, "id\n1", mark, "id\n2\n", mark, "id\n3"),
        "Opt-outs 2024-03-09\n\nid\n1\nOpt-outs 2024-03-10\n\nid\n2\n3\n"s}) {
    EXPECT_EQ(Shown(text), "int64: 1 2 3") << text;
  }
  EXPECT_THAT(ParseTextList("id\n1\nNOAUTH Authentication required.\nid\n2", {}),
              Refused("line 3"));
  EXPECT_THAT(ParseTextList("id\n1\nid7\n2", {}), Refused("line 3"));
  EXPECT_THAT(ParseTextList("A123\n1\nA456\n2", {}), Refused("line 3"));
  EXPECT_THAT(ParseTextList("2024\nid\n1\n2025\nid\n2", {}), Refused("line 5"));
}

TEST(TextListTest, ChoosesADTypeThatLosesNothing) {
  EXPECT_EQ(Shown("-9223372036854775808 9007199254740993"),
            "int64: -9223372036854775808 9007199254740993");
  EXPECT_EQ(Shown("1 18446744073709551615"), "uint64: 1 18446744073709551615");
  EXPECT_EQ(Shown("1 2.5 1e-3 -0.0"), "float64: 1.0 2.5 0.001 -0.0");
  EXPECT_EQ(Shown("99999\n1e+05\n100001"), "int64: 99999 100000 100001");
  EXPECT_EQ(Shown("1e+05\n2.000e+00"), "float64: 1e+05 2.0");
  EXPECT_EQ(Shown("nan\n-inf"), "float64: nan -inf");
  EXPECT_EQ(Shown("5.0 6.000000e+00", DType::kUint8), "uint8: 5 6");
  EXPECT_EQ(Shown("1.2E+17", DType::kFloat64), "float64: 1.2e+17");
  EXPECT_EQ(Shown("0 1", DType::kBool), "bool: 0 1");
}

TEST(TextListTest, RefusesWhatIsAmbiguousWithTheLineAndTheCause) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"1,234\n5,678", "line 1: \"1,234\" is several columns, or has a thousands separator"},
           {"999\n1,234", "line 2: \"1,234\" is several columns"},
           {"id\tage\n1\t2\n3\t4", "line 2: \"1\\t2\" is several columns"},
           {"id,age\n1,2", "line 2: \"1,2\" is several columns"},
           {"5,bob\n6,eve", "line 1: \"5,bob\" is several columns"},
           {"name,id\nbob,5\neve,6", "line 3: \"eve,6\" is several columns"},
           {"email;id\nb@x.org;5", "line 2: \"b@x.org;5\" is several columns"},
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
    EXPECT_THAT(ParseTextList(text, {}), Refused(message)) << text;
  }
  EXPECT_THAT(ParseTextList("256", DType::kUint8), Refused("doesn't fit uint8"));
  EXPECT_THAT(ParseTextList("5.000", DType::kInt32), Refused("not written as an integer"));
  EXPECT_THAT(ParseTextList("1.2E+17", DType::kUint64), Refused("lost digits"));
  EXPECT_THAT(ParseTextList("16777217", DType::kFloat32), Refused("would be rounded"));
}

TEST(TextListTest, ReadsBackRandomElementsInRandomLayouts) {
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

TEST(TextListTest, NeverDropsADigitOfRandomTextWithoutSayingSo) {
  constexpr std::string_view kAlphabet = "11111,; \t\r\n\n\"'x";
  std::mt19937 random(2);
  int accepted = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string text(random() % 12, ' ');
    for (char& c : text) c = kAlphabet[random() % kAlphabet.size()];
    const absl::StatusOr<TextList> list = ParseTextList(text, {});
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
