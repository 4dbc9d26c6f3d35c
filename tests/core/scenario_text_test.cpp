#include "core/io/yaml.hpp"
#include "core/merge.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/settings.hpp"

// Parsing, merging and resolving, on sections of the test's own.
namespace netweave {
namespace {

const SectionRegistration garage{{
    .name = "test_garage",
    .help = "",
    .parameters = {{"car", Type::section, "diesel", "", "test_car"},
                   {"spares", Type::section, "[]", "", "test_car", true},
                   {"width", Type::size, "auto", "", "1B..1KB"},
                   {"plan", Type::path, "unset", ""},
                   {"notes", Type::any, "{}", ""}},
}};
const SectionRegistration car{
    {.name = "test_car", .help = "", .parameters = {{"seats", Type::integer, "4", ""}}}};
const Registration<int> diesel{
    {.category = "test_car",
     .kind = "diesel",
     .help = "",
     .parameters = {{"tank", Type::integer, "50", ""}, {"range", Type::integer, "900", ""}}},
    0};
const Registration<int> electric{{.category = "test_car",
                                  .kind = "electric",
                                  .help = "",
                                  .parameters = {{"range", Type::integer, "400", ""}},
                                  .fallbacks = {{"seats", "2"}}},
                                 0};

Config parse(const std::string& yaml) { return parse_yaml(yaml, Location::in("test.yaml")); }

Settings garage_from(const std::string& yaml) { return test::settings_from("test_garage", yaml); }

Settings merged(const std::string& base, const std::string& over) {
  Config config = parse(base);
  merge(config, parse(over), "test_garage");
  return {config, "test_garage"};
}

Settings changed(const std::string& base, const std::string& path, const std::string& value) {
  Config config = parse(base);
  merge_at(config, path, parse(value), "test_garage");
  return {config, "test_garage"};
}

TEST_CASE("YAML that would lose a value is refused with its line") {
  CHECK_THROWS_WITH(parse("a: 1\nb: 2\na: 3"), Mentions("test.yaml:3: key 'a' is repeated"));
  CHECK_THROWS_WITH(parse("a: 1\n---\nb: 2"), Mentions("second YAML document"));
  CHECK_THROWS_WITH(parse("a: [1"), Mentions("not valid YAML"));
}

TEST_CASE("A YAML merge key fills in only what is absent") {
  const Config config = parse("a: &shared {x: 1, y: 2}\nb: {y: 3, <<: *shared}");
  CHECK(config.find("b")->find("x")->text == "1");
  CHECK(config.find("b")->find("y")->text == "3");
}

TEST_CASE("Text survives being written as YAML") {
  const std::string text = GENERATE("null", "~", "", "a: b", "#1", " x ", "[1]", "two\nlines");
  Config config = Config::map();
  config.set("key", Config::scalar(text));
  const Config again = parse(to_yaml(config));
  CHECK(again.find("key")->is_scalar());
  CHECK(again.find("key")->text == text);
}

TEST_CASE("Resolving fills in the defaults of the section and of the kind") {
  CHECK(garage_from("{}").section("car").integer("seats") == 4);
  CHECK(garage_from("car: electric").section("car").integer("seats") == 2);
  CHECK(garage_from("car: {tank: 9}").section("car").kind() == "diesel");
  CHECK_THROWS_WITH(garage_from("width: 2KB"), Mentions("the limit is 1KB"));
  CHECK_THROWS_WITH(garage_from("spares: [{seats: 1}]"), Mentions("spares.0: 'kind' is missing"));
}

TEST_CASE("A derived value is recorded only where the key has none") {
  const Settings derived = garage_from("{}");
  CHECK(derived.size_or("width", 7) == 7);
  CHECK(derived.findings().derived.at(0).second == "7B");
  const Settings given = garage_from("width: 5");
  CHECK(given.size_or("width", 7) == 5);
  CHECK(given.findings().derived.empty());
}

TEST_CASE("Maps merge, lists replace and null unsets") {
  const Settings both = merged("{width: 5, car: {tank: 9}, spares: [diesel, diesel]}",
                               "{width: null, car: {seats: 7}, spares: [electric]}");
  CHECK_FALSE(both.has("width"));
  CHECK(both.section("car").integer("tank") == 9);
  CHECK(both.section("car").integer("seats") == 7);
  CHECK(both.sections("spares").size() == 1);
  CHECK_THROWS_WITH(merged("{}", "widht: null"), Mentions("did you mean 'width'"));
}

TEST_CASE("A new kind drops the old one's own parameters and keeps the shared") {
  const std::string base =
      GENERATE("car: {kind: diesel, tank: 9, range: 1, seats: 7}", "car: {range: 1, seats: 7}");
  for (const Settings& each :
       {merged(base, "car: electric"), merged(base, "car: {kind: electric}"),
        changed(base, "car", "electric"), changed(base, "car.kind", "electric")}) {
    CHECK(each.section("car").integer("range") == 400);
    CHECK(each.section("car").integer("seats") == 7);
  }
  CHECK(merged(base, "car: {range: 3, kind: electric}").section("car").integer("range") == 3);
  CHECK(merged(base, "car: diesel").section("car").integer("range") == 1);
}

TEST_CASE("A dotted path reaches into bare kinds, lists and dotted keys") {
  CHECK(changed("car: electric", "car.range", "3").section("car").kind() == "electric");
  const std::string base = "spares: [diesel, electric]";
  CHECK(changed(base, "spares.1.range", "3").sections("spares")[1].integer("range") == 3);
  CHECK(changed(base, "spares.2", "diesel").sections("spares").size() == 3);
  CHECK(changed(base, "spares.0", "null").sections("spares")[0].kind() == "electric");
  CHECK_THROWS_WITH(changed(base, "spares.3.range", "3"), Mentions("a list of 2"));
  CHECK_THROWS_WITH(changed(base, "spares.range", "3"), Mentions("a list of 2"));
  CHECK(changed("notes: {a.b: 1}", "notes.a.b", "2").raw("notes").find("a.b")->text == "2");
}

}  // namespace
}  // namespace netweave
