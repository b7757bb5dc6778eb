#include "proto/elements.h"

#include "proto/text.h"

namespace riffle {

std::string NumberText(const ElementType& type, uint64_t bits) {
  if (type.is_float()) return Exactly(type.ToDouble(bits), type.width < 8);
  return type.kind == DtypeKind::kUnsigned ? Text(bits)
                                           : Text(static_cast<int64_t>(type.ToInteger(bits)));
}

}  // namespace riffle
