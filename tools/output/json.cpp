#include "output/json.hpp"

#include <cerrno>
#include <cmath>
#include <cstdio>
#include <memory>
#include <nlohmann/json.hpp>

#include "input/input_error.hpp"

namespace tegula::tools {

using Document = nlohmann::ordered_json;

Json::Json(std::string_view text) : compact_(Document(text).dump(-1, ' ', false, Document::error_handler_t::replace)) {}

Json::Json(double number)
    : compact_(std::isfinite(number) ? Document(number).dump()
               : std::isnan(number)  ? "\"nan\""
               : number > 0          ? "\"inf\""
                                     : "\"-inf\"") {}

Json Json::array(const std::vector<Json>& items) {
  Json joined;
  joined.compact_ = "[";
  for (const Json& item : items) joined.compact_ += (&item == items.data() ? "" : ",") + item.compact_;
  joined.compact_ += "]";
  return joined;
}

Json Json::object(const std::vector<std::pair<std::string, Json>>& fields) {
  Json joined;
  joined.compact_ = "{";
  for (const auto& field : fields) {
    joined.compact_ += (&field == fields.data() ? "" : ",") + Json(field.first).compact_ + ":" + field.second.compact_;
  }
  joined.compact_ += "}";
  return joined;
}

std::string Json::text() const { return Document::parse(compact_).dump(1) + "\n"; }

PeerResults read_peer_results(const std::string& path) {
  const auto close = [](std::FILE* open) { std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"), close);
  if (!file) throw InputError("cannot read {}: {}.", path, std::generic_category().message(errno));
  try {
    const Document document = Document::parse(file.get());
    PeerResults peers{document.at("device").get<std::string>(), {}};
    for (const Document& row : document.at("results")) {
      peers.results.push_back(
          {row.at("case").get<std::string>(), row.at("peer").get<std::string>(), row.at("microseconds").get<double>()});
      if (peers.results.back().microseconds <= 0) throw InputError("{}: every time must be positive.", path);
    }
    return peers;
  } catch (const Document::exception& error) {
    throw InputError("{} is not a file of results from peers.py: {:.300}", path, error.what());
  }
}

}  // namespace tegula::tools
