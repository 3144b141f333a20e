#include "manifest/expression/expression.hpp"

#include <fmt/format.h>

#include "support/matchers.hpp"

namespace autotune::expression {
namespace {

struct ExpressionCase {
  std::string text;
  std::string outcome;
};

Datum sample_list(std::vector<Datum> items) { return std::make_shared<const std::vector<Datum>>(std::move(items)); }

Expression sample_expression(std::string_view text) {
  const std::vector<Name> names{{"tile", {32, 128, 16}}, {"block_y", {4, 8}}, {"ProblemSize", {}}, {"len", {}}};
  return {text, names};
}

Datum sample_value(std::string_view text) {
  return sample_expression(text).evaluate(std::vector<Datum>{32, 8, sample_list({1000, 24}), 5});
}

void expect_expression_values(const std::vector<ExpressionCase>& cases) {
  for (const ExpressionCase& one : cases) {
    SCOPED_TRACE(one.text.substr(0, 80));
    EXPECT_NO_THROW(EXPECT_EQ(to_text(sample_value(one.text)), one.outcome));
  }
}

void expect_expression_refusals(const std::vector<ExpressionCase>& cases) {
  for (const ExpressionCase& one : cases) {
    SCOPED_TRACE(one.text.substr(0, 80));
    try {
      ADD_FAILURE() << "gave " << to_text(sample_value(one.text)).substr(0, 80);
    } catch (const Failure& failure) {
      EXPECT_EQ(failure.cause(), Cause::BadInput);
      EXPECT_EQ(failure.what(), one.outcome);
    }
  }
}

std::string text_times(std::string_view text, size_t count) {
  std::string repeated;
  for (size_t i = 0; i < count; ++i) repeated += text;
  return repeated;
}

TEST(Expression, ReadsWhatTuningFilesHold) {
  expect_expression_values({
      {"[2**i for i in range(0, 6)]", "[1, 2, 4, 8, 16, 32]"},
      {"[1] + list(range(2, 9, 2))", "[1, 2, 4, 6, 8]"},
      {"32 <= tile * block_y <= 1024", "1"},
      {"32 <= tile * block_y <= 128", "0"},
      {"ProblemSize[0] / tile", "31.25"},
      {"ProblemSize[-1] // 5", "4"},
      {"tile % block_y == 0\n  and not block_y in (1, 2)", "1"},
      {"['a', \"b\", \"it's\"]", "['a', 'b', \"it's\"]"},
      {"[True, False, true, false]", "[1, 0, 1, 0]"},
      {"[0.5, 1e-3]", "[0.5, 0.001]"},
  });
}

TEST(Expression, ReadsAndPrintsLiterals) {
  expect_expression_values({
      {"0xfF, 0X_1e+1, 0b101, 0o17, 1_000, 00", "[255, 31, 5, 15, 1000, 0]"},
      {"1., .5, 1_0.2_5, 1.E+2, -0.0, 01.5", "[1.0, 0.5, 10.25, 100.0, -0.0, 1.5]"},
      {"1e15, 1e16, 1e-4, 1e-5, 5e-324", "[1000000000000000.0, 1e+16, 0.0001, 1e-05, 5e-324]"},
      {"(), (1,), (1), [1,], ([1]), [()]", "[[], [1], 1, [1], [1], [[]]]"},
      {"'float'", "float"},
      {"['', '&&', 'in']", "['', '&&', 'in']"},
  });
}

TEST(Expression, ComputesAsPythonDoes) {
  expect_expression_values({
      {"-7 // 2, -7 % 2, 7 % -2, 1 // 0.1, -1.5 % 1, 4 / 2", "[-4, 1, -1, 9.0, 0.5, 2.0]"},
      {"-2**2, 2**3**2, 2**-1, 2**-1 * 4, 0**0", "[-4, 512, 0.5, 2.0, 1]"},
      {"1 | 2 ^ 3 & 4 << 1 + 1, ~5, 6 & 3 == 2, -1 >> 99, 0 << 99", "[3, -6, 1, -1, 0]"},
      {"(-2)**63, -1 << 63, (-1 << 63) % -1", "[-9223372036854775808, -9223372036854775808, 0]"},
      {"2**53 + 1 > 2.0**53, 2**53 + 1 == 2.0**53, 1 == 1.0, 2**62 / 2**61", "[1, 0, 1, 2.0]"},
      {"0 or 'a', 2 and [], 0 and 1 / 0, 1 or 1 / 0, 2 < 1 < 1 / 0", "['a', [], 0, 1, 0]"},
      {"1 / 0 if 0 else 2 if 1 else 3", "2"},
      {"[1, 2] < [1, 3], 'a' < 'b', 1 == 'a', 'lo' in 'float', 3 not in [1]", "[1, 1, 0, 1, 1]"},
      {"[1, 2] * 2, 2 * [0], [1] * -1, [] * 2**62", "[[1, 2, 1, 2], [0, 0], [], []]"},
  });
}

TEST(Expression, CallsFunctions) {
  expect_expression_values({
      {"min(3, 1, 2), max([1, 2.5]), min(5, 4, 3, 1.0, 1), max(ProblemSize)", "[1, 2.5, 1.0, 1000]"},
      {"abs(-2), abs(-0.0), int(-2.7), float(2), sum([1, 2], 3), sum(i for i in range(5))", "[2, 0.0, -2, 2.0, 6, 10]"},
      {"ceil_div(7, 2), ceil_div(-7, 2), ceil_div(-7, -2), round_up(1000, tile)", "[4, -3, 4, 1024]"},
      {"ceil_div(9223372036854775807, 2)", "4611686018427387904"},
      {"ceil(2.1), math.floor(-2.1), math.log2(8), sqrt(16)", "[3, -3, 3.0, 4.0]"},
      {"range(3, 0, -1), range(0), range(1, 9223372036854775807, 2**62)", "[[3, 2, 1], [], [1, 4611686018427387905]]"},
      {"len(ProblemSize) + len", "7"},
  });
}

TEST(Expression, ScopesTheVariablesOfComprehensions) {
  expect_expression_values({
      {"[i * j for i in range(4) if i if i != 2 for j in range(i)]", "[0, 0, 3, 6]"},
      {"[tile for tile in [tile + 1]] + [tile]", "[33, 32]"},
      {"[[i for i in range(i)] + [i] for i in (1, 2)]", "[[0, 1], [0, 1, 2]]"},
      {"[i for i in [[1, 2], [3]] for i in i]", "[1, 2, 3]"},
      {"[max(tile) for tile in [[1, 2]]]", "[2]"},
  });
}

TEST(Expression, RangesOverAParametersDomainWithoutUsingIt) {
  const Expression extremes = sample_expression("min(tile), max(tile)");
  EXPECT_THAT(extremes.uses(), testing::IsEmpty());
  EXPECT_EQ(to_text(extremes.evaluate({})), "[16, 128]");
  EXPECT_EQ(to_text(sample_value("max(tile, 1)")), "32");
}

TEST(Expression, ListsTheNamesItReads) {
  EXPECT_THAT(sample_expression("len + tile * len + max(ProblemSize)").uses(), testing::ElementsAre(0, 2, 3));
  EXPECT_THAT(sample_expression("[tile for tile in [block_y]]").uses(), testing::ElementsAre(1));
  EXPECT_THAT([] { return sample_expression("tile").evaluate({}); }, test::fails_with(Cause::Internal, "fewer values"));
}

TEST(Expression, SuggestsNamesAndPythonsSpelling) {
  expect_expression_refusals({
      {"0 and blok_y", "unknown name 'blok_y'; did you mean 'block_y'?"},
      {"ceildiv(1, 2)", "unknown function 'ceildiv'; did you mean 'ceil_div'?"},
      {"1 && 2", "'&&' at column 3 is not supported; write 'and'"},
      {"1 || 2", "'||' at column 3 is not supported; write 'or'"},
      {"!tile", "'!' at column 1 is not supported; write 'not'"},
      {"1 ? 2 : 3", "'?' at column 3 is not supported; write 'a if condition else b'"},
      {"tile = 2", "'=' at column 6 is not supported; to compare, write '=='"},
  });
  EXPECT_THAT([] { return Expression("n", {}); },
              test::fails_with(Cause::BadInput, "unknown name 'n'; no names are defined here"));
  EXPECT_THAT([] { return Expression("open('file')", {}); },
              test::fails_with(Cause::BadInput, "unknown function 'open'; choose from abs, ceil,"));
}

TEST(Expression, RefusesTheRestOfPythonByName) {
  expect_expression_refusals({
      {"ProblemSize[1:]", "':' at column 14 is not supported; there are no slices"},
      {"tile.real", "'.' at column 5 is not supported; values have no attributes"},
      {"{1}", "'{' at column 1 is not supported; there are no sets or dictionaries, so write a list"},
      {"lambda: 1", "'lambda' at column 1 is not supported; an expression cannot define functions"},
      {"None", "'None' at column 1 is not supported; a value is a number, a string or a list"},
      {"[i for i, j in []]", "unpacking at column 8 is not supported; index one name"},
      {"[1 for i in [1] if j for j in [1]]", "'j' is used before its 'for'"},
      {"'a\\n'", "the string at column 1 holds a backslash or a control character"},
  });
}

TEST(Expression, RefusesBadSyntax) {
  expect_expression_refusals({
      {" \n", "the expression is empty"},
      {"1 +", "expected a value at the end"},
      {"1 not", "expected an operator at column 3, not 'not'"},
      {"1 + not 2", "expected a value at column 5, not 'not'"},
      {"(1]", "expected ')' at column 3, not ']'"},
      {"1 if 2", "expected 'else' at the end"},
      {"1 'a'", "expected an operator at column 3, not a string"},
      {"[1 for 2 in []]", "expected a name at column 8, not '2'"},
      {"'a", "the string at column 1 is not closed"},
      {"1 @ 2", "unexpected '@' at column 3"},
      {"1 \u2264 2", "unexpected byte 0xe2 at column 3"},
      {std::string("1\0", 2), "unexpected byte 0x00 at column 2"},
      {"010", "'010' has a leading zero; drop it, or write '0o' for octal"},
  });
  for (const char* text : {"1.0f", "32u", "0x", "0b2", "1e", "1e+", "1_", "1__0", "1_.0", "1._0", "0x1_", "1j"}) {
    expect_expression_refusals({{text, fmt::format("'{}' is not a number", text)}});
  }
}

TEST(Expression, RefusesWrongTypesAndArguments) {
  expect_expression_refusals({
      {"'a' + 1", "cannot apply '+' to a string and an integer"},
      {"1.0 << 1", "cannot apply '<<' to a float and an integer"},
      {"[1] * [1]", "cannot apply '*' to a list and a list"},
      {"1 < 'a'", "an integer and a string have no order"},
      {"-[1]", "'-' needs a number, not a list"},
      {"1 in (1)", "'in' needs a list, not an integer"},
      {"range(4 / 2)", "'range' needs an integer, not a float"},
      {"range(1, 2, 0)", "'range' needs a step that is not zero"},
      {"min([])", "'min' needs a list that is not empty"},
      {"min()", "'min' takes at least 1 argument, not 0"},
      {"ceil_div(1)", "'ceil_div' takes 2 arguments, not 1"},
      {"range(1, 2, 3, 4)", "'range' takes 1 to 3 arguments, not 4"},
      {"ProblemSize[-3]", "index -3 is outside a list of length 2"},
  });
}

TEST(Expression, RefusesWhatHasNoValueIn64Bits) {
  for (const char* text : {"1 / 0", "1 // 0", "1 % 0", "1 / 0.0", "1.0 % 0", "0 ** -1", "ceil_div(1, 0)"}) {
    expect_expression_refusals({{text, "division by zero"}});
  }
  expect_expression_refusals({
      {"9223372036854775808", "'9223372036854775808' does not fit 64 bits"},
      {"9223372036854775807 + 1", "9223372036854775807 + 1 overflows 64 bits"},
      {"2**63 - 1", "2 ** 63 overflows 64 bits"},
      {"9**9**9", "9 ** 387420489 overflows 64 bits"},
      {"1 << 63", "1 << 63 overflows 64 bits"},
      {"-1 << 64", "-1 << 64 overflows 64 bits"},
      {"1 << -1", "the shift count -1 is negative"},
      {"abs(-1 << 63)", "-(-9223372036854775808) overflows 64 bits"},
      {"ceil_div(-1 << 63, -1)", "-9223372036854775808 // -1 overflows 64 bits"},
      {"round_up(9223372036854775807, 2)", "4611686018427387904 * 2 overflows 64 bits"},
      {"int(1e19)", "int(1e+19) overflows 64 bits"},
      {"1e999", "'1e999' does not fit a float"},
      {"1e308 * 10", "1e+308 * 10 overflows a float"},
      {"(2**53 + 1) / 3", "9007199254740993 is too large for '/' to be exact; use '//'"},
      {"(-8) ** 0.5", "a negative number has no fractional power"},
      {"log2(0)", "log2(0) is not defined"},
      {"sqrt(-1)", "sqrt(-1) is not defined"},
  });
}

TEST(Expression, TakesWhatIsJustWithinItsLimits) {
  expect_expression_values({
      {text_times(" ", 65'535) + "1", "1"},
      {text_times("(", 199) + "tile" + text_times(")", 199), "32"},
      {"tile" + text_times(" + 1", 199), "231"},
      {"tile" + text_times(" >= 1", 10'000), "1"},
      {"len([" + text_times("1,", 30'000) + "])", "30000"},
      {"sum([i for i in range(100_000) if i % 2])", "2500000000"},
      {text_times("[", 16) + text_times("]", 16), text_times("[", 16) + text_times("]", 16)},
  });
}

TEST(Expression, RefusesWhatWouldExhaustTheStack) {
  const std::string too_deep = "the expression is nested or chained more than 200 deep";
  for (const char* start : {"(", "[", "-", "not ", "abs(", "2**", "1+", "1 or ", "1 if 1 else ", "tile["}) {
    expect_expression_refusals({{text_times(start, 5000) + "1", too_deep}});
  }
  expect_expression_refusals({
      {"tile" + text_times("[0]", 5000), too_deep},
      {"[1" + text_times(" for i in [1]", 5000) + "]", too_deep},
      {"[1 for i in [1]" + text_times(" if 1", 5000) + "]", too_deep},
      {text_times("[", 17) + text_times("]", 17), "lists are nested more than 16 deep"},
      {"[i for i in [1]" + text_times(" for i in [[i]]", 20) + "]", "lists are nested more than 16 deep"},
  });
}

TEST(Expression, RefusesWhatWouldExhaustTimeOrMemory) {
  const std::string too_long = "a list has more than 100000 items";
  const std::string too_slow = "the expression takes more than 5000000 steps";
  expect_expression_refusals({
      {text_times(" ", 65'536) + "1", "the expression is longer than 65536 bytes"},
      {text_times("n", 257), "the name at column 1 is longer than 256 bytes"},
      {"range(100_001)", too_long},
      {"range(-1 << 63, 2**62)", too_long},
      {"[0] * 2**62", too_long},
      {"[0 for i in range(1000) for j in range(1000)]", too_long},
      {"[0 for i in range(9999) for j in range(9999) if i < 0]", too_slow},
      {"[[[0] * 999] * 999] * 999", too_slow},
      {"[sum(range(99_999), i) for i in range(99_999)]", too_slow},
      {"['" + text_times("a", 60'000) + "'] * 99_999", too_slow},
  });
}

}  // namespace
}  // namespace autotune::expression
