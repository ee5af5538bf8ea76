#include <tegula/detail/tuning_file.hpp>

#include <doctest/doctest.h>

#include <filesystem>
#include <string>
#include <tegula/error.hpp>
#include <thread>
#include <vector>

#include "base/files.hpp"
#include "base/format.hpp"

namespace tegula::detail {
namespace {

std::string contents(const std::string& path) { return read_file(path, 1 << 20); }

const std::string kFixture = R"({
  "version": 1,
  "entries": [
    {"kernel":"vector_add<float>","device":"A card","key":[1024,-4],"winner":"BLOCK=512 warps=8","microseconds":2.5,"text":"00ff"},
    {"kernel":"softmax<bf16>","device":"Another card","key":[],"winner":"BLOCK=4096","microseconds":26.75,"text":"abcd"}
  ]
}
)";
const TuningEntry kFirst{{"vector_add<float>", "00ff", "A card", {1024, -4}}, "BLOCK=512 warps=8", 2.5};
const TuningEntry kSecond{{"softmax<bf16>", "abcd", "Another card", {}}, "BLOCK=4096", 26.75};

const std::string kFixture2 = replaced(replaced(kFixture, R"("version": 1)", R"("version": 2)"), R"("00ff")",
                                       R"("00ff","checked":["0000000000000003","ffffffffffffffff"])");

TEST_CASE("version 2 is written as its fixture has it, and both are read however an editor saves them") {
  const TemporaryFolder folder;
  const std::string path = folder.write("with space.json", "");
  save_tuning_entry(path, {kFirst.subject, "an earlier winner", 9});
  save_tuning_entry(path, kSecond);
  save_tuning_entry(path, kFirst);
  for (const std::uint64_t digest : {3ULL, ~0ULL, 3ULL}) save_checked(path, kFirst, digest);
  save_checked(path, {kSecond.subject, "not the winner"}, 5);
  CHECK(contents(path) == kFixture2);
  CHECK(read_tuning_file(path).at(0).checked == std::vector<std::uint64_t>{3, ~0ULL});
  save_tuning_entry(path, kFirst);
  CHECK(read_tuning_file(path).at(0).checked.empty());
  for (const std::string& text : {kFixture, kFixture2, "\xEF\xBB\xBF" + kFixture, replaced(kFixture, "\n", "\r\n"),
                                  replaced(kFixture, "1024", "1024.0"), replaced(kFixture, ",", " ,\n\t")}) {
    const std::vector<TuningEntry> entries = parse_tuning_table(text, "a table");
    REQUIRE(entries.size() == 2);
    CHECK(entries[0].subject == kFirst.subject);
    CHECK(entries[0].winner == kFirst.winner);
    CHECK(entries[1].microseconds == 26.75);
  }
}

TEST_CASE("a damaged file is reported and left as it is") {
  const TemporaryFolder folder;
  for (const std::string& text :
       {kFixture.substr(0, 90), replaced(kFixture, "\"version\": 1", "\"version\": 3"),
        replaced(kFixture, "-4", "\"4\""), replaced(kFixture, "winner", "loser"), "<<<<<<< ours\n" + kFixture,
        std::string("[]"), std::string("{}"), std::string(100000, '['), std::string("\xFF\xFE{\0}\0", 6),
        std::string(R"({"version":1,"entries":[3]})")}) {
    CAPTURE(text.substr(0, 200));
    const std::string path = folder.write("damaged.json", text);
    CHECK_THROWS_AS(read_tuning_file(path), Error);
    CHECK_THROWS_AS(save_tuning_entry(path, kFirst), Error);
    CHECK(contents(path) == text);
  }
}

TEST_CASE("saving keeps a link, a user's own fields and any text") {
  const TemporaryFolder folder;
  const std::string path = folder.write("real.json", replaced(kFixture, "\"version\"", R"("note": "mine", "version")"));
  const std::string link = folder.path() + "/link.json";
  std::filesystem::create_symlink(path, link);
  const TuningEntry odd{{"k", "t", "a \"card\"\n\\", {}}, "C='\"'", 1};
  save_tuning_entry(link, odd);
  CHECK(std::filesystem::is_symlink(link));
  CHECK(contents(path).find(R"("note": "mine")") != std::string::npos);
  CHECK(read_tuning_file(path).at(2).subject == odd.subject);
}

TEST_CASE("writers at once lose nothing") {
  const TemporaryFolder folder;
  const std::string path = folder.path() + "/shared.json";
  {
    std::vector<std::jthread> writers;
    for (int writer = 0; writer < 8; ++writer) {
      writers.emplace_back([&, writer] {
        for (int i = 0; i < 4; ++i) save_tuning_entry(path, {{"k", "t", "card", {writer, i}}, "w", 1});
      });
    }
  }
  CHECK(read_tuning_file(path).size() == 32);
}

}  // namespace
}  // namespace tegula::detail
