// The report command, and its page in a browser.
#include "support/manifests.hpp"
#include "support/scripted.hpp"

namespace autotune::test {
namespace {

using Page = Scripted;

class PageInABrowser : public Page {
 protected:
  void SetUp() override {
    if (run(folder_, "command -v chromium").status != 0) GTEST_SKIP() << "needs Chromium";
  }

  /// What tour.js saw.
  nlohmann::json tour() {
    write_file(folder_ / "tour.html", read_file(folder_ / "autotune-report.html") + "<script>" +
                                          read_file(AUTOTUNE_SOURCE_DIR "/tests/support/tour.js") + "</script>");
    // Its sandbox does not start as root, which tests in a container are.
    const Ending ending =
        run(folder_,
            "HOME=. timeout 300 chromium --headless --no-sandbox --disable-gpu --user-data-dir=profile "
            "--disable-background-networking --disable-ipc-flooding-protection --enable-logging=stderr "
            "--dump-dom \"file://$PWD/tour.html\"");
    EXPECT_THAT(ending.err, testing::Not(HasSubstr(":CONSOLE")));
    const size_t start = ending.out.find("SEEN") + 4;
    auto seen = nlohmann::json::parse(ending.out.substr(start, ending.out.rfind("SEEN") - start));
    EXPECT_EQ(seen["badNumbers"], 0);
    EXPECT_EQ(seen["strangeElements"], 0);
    EXPECT_EQ(seen["changesTheme"], true);
    return seen;
  }
};

TEST_F(Page, AnEmptyDatabaseOrFilterGetsACommandAndNoFile) {
  const Ending empty = autotune("report");
  EXPECT_EQ(empty.status, 1);
  EXPECT_THAT(empty.err, HasSubstr("autotune --shape 2048x2048x2048"));
  report("--shape 64 --trials 2");
  EXPECT_THAT(autotune("report --dtype bf16 --db t.db").err, HasSubstr("autotune db list --db t.db"));
  EXPECT_FALSE(std::filesystem::exists(folder_ / "autotune-report.html"));
  EXPECT_EQ(report("report --math split"),
            (nlohmann::json{{"file", "autotune-report.html"}, {"problems", 1}, {"trials", 2}}));
}

TEST_F(Page, ItNeverReplacesADatabaseAndRefusesTooManyTrials) {
  report("--shape 64 --math fma --trials 1");
  EXPECT_EQ(autotune("report --out t.db").status, 2);
  EXPECT_EQ(autotune("report --out missing/page.html").status, 2);
  execute(
      "CREATE TEMP TABLE one AS SELECT * FROM trials; UPDATE one SET id = NULL;"
      "WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < 500000) "
      "INSERT INTO trials SELECT one.* FROM copies, one");
  EXPECT_THAT(autotune("report").err, HasSubstr("500001 trials, and a report holds at most 500000"));
}

TEST_F(PageInABrowser, ShowsEveryPlotSortsAndGivesTheConfigOnHover) {
  const auto winner = report("--shape 512 --math fma --template direct", "is_wrong=4")["results"][0]["config"];
  report("report");
  const auto page = tour()["pages"][0];
  EXPECT_THAT(page["cards"], ElementsAre("Measured", "Calculated", "Roofline", "Progress of the search",
                                         "Time against occupancy", "Heat map", "Trials"));
  ASSERT_EQ(page["tips"].size(), 3U);
  for (const std::string tip : page["tips"])
    EXPECT_THAT(tip, HasSubstr("direct block_x=" + winner["block_x"].dump() + " block_y=" + winner["block_y"].dump()));
  EXPECT_EQ(page["heatCells"], 45);
  ASSERT_EQ(page["byNumber"].size(), 51U);
  EXPECT_EQ(page["byNumber"][9], "10");
  EXPECT_EQ(count("trials WHERE seconds = (SELECT min(seconds) FROM trials) AND id = " +
                  page["byTime"][0].get<std::string>()),
            1);
  EXPECT_THAT(page["text"], HasSubstr("half of C is wrong"));
}

TEST_F(PageInABrowser, NamesStayText) {
  const std::string markup = "</script><!--<script><img/src=x/onerror=console.error(1)><marquee>&amp;{{page.css}}\"";
  write_scale(folder_);
  report("--kernel scale.toml --shape 4096", "is_wrong=32");
  execute("UPDATE gpus SET name = '" + markup + "' || x'ff'; UPDATE problems SET operation = '" + markup +
          "'; UPDATE trials SET message = '" + markup + "', config = replace(config, 'items', '<marquee>')");
  report("report");
  const auto seen = tour();
  EXPECT_THAT(seen["heading"], testing::StartsWith(markup));
  EXPECT_EQ(seen["problems"][0], markup + " n=4096");
  EXPECT_THAT(seen["pages"][0]["text"], AllOf(HasSubstr("wrong_answer: " + markup), HasSubstr("<marquee>=8")));
}

TEST_F(PageInABrowser, ShowsAUsersKernelAndASingleTrial) {
  write_scale(folder_, {{"shape = ", "bytes = \"8 * n\"\nshape = "}});
  report("--kernel scale.toml --shape 4096 --trials 1");
  report("report --kernel scale.toml");
  EXPECT_THAT(tour()["pages"][0]["text"], HasSubstr("3000 GB/s, measured"));
}

TEST_F(PageInABrowser, ShowsTheShippedResults) {
  ASSERT_EQ(run(folder_, "env -u AUTOTUNE_SHIPPED -u AUTOTUNE_DB XDG_DATA_HOME=$PWD autotune report --gpu H200").status,
            0);
  EXPECT_EQ(tour()["pages"].size(), 5U);
}

}  // namespace
}  // namespace autotune::test
