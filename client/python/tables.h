#ifndef RIFFLE_CLIENT_PYTHON_TABLES_H_
#define RIFFLE_CLIENT_PYTHON_TABLES_H_

#include <nanobind/nanobind.h>

namespace riffle::python {

void DefineTables(nanobind::module_& module);

}  // namespace riffle::python

#endif  // RIFFLE_CLIENT_PYTHON_TABLES_H_
