#include "base/digest.hpp"
#include "cache/record.hpp"
#include "fuzzer.hpp"

using namespace tegula::detail;

void fuzz(std::string_view input) {
  RecordReader(input).code();
  // With a right checksum, the fields are reached too.
  const std::string sealed = std::string(input) + digest_of(input);
  RecordReader reader(sealed);
  const tegula::Code code = reader.code();
  if (!reader.sound()) return;
  RecordWriter writer;
  writer.code(code);
  require(RecordReader(writer.sealed()).code().parameters.size() == code.parameters.size());
}
