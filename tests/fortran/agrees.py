#!/usr/bin/env python3
"""agrees.py BUILD: checks the Fortran module against autotune.h, with the compilers that BUILD found.

Everything that the header declares is used from a generated Fortran program. That program compares each constant,
offset, size and default with what generated C code reports, and calls a C stub of each function, which checks what
arrives.
"""

import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "runtime/include/autotune"
SKIPPED = 77

HANDLES = ("autotune_handle", "autotune_kernel", "autotune_stream", "void*")
# The Fortran variable that is passed for a pointer to each C type. Those for the structs are declared with them.
POINTEES = {"char": "letters", "int64_t": "longs", "size_t": "bytes", "void*": "addresses", "char*": "address"}
POINTEES |= {"autotune_handle": "address", "autotune_kernel": "address"}

C_START = """
#include <stdio.h>
#include <stdlib.h>
#include "autotune.h"
intptr_t expected[16];
void expect(const char* what, double in_c, double in_fortran) {
  if (in_c != in_fortran) printf("%s is %.17g in C, but %.17g in Fortran\\n", what, in_c, in_fortran), exit(1);
}
"""

FORTRAN_START = """
module shared
  use, intrinsic :: iso_c_binding
  integer(c_intptr_t), bind(c) :: expected(16)
  interface
    subroutine compare(index, value) bind(c)
      import
      integer(c_int), value :: index
      real(c_double), value :: value
    end subroutine
  end interface
end module
program agrees
use shared
use autotune
implicit none
character(kind=c_char), target :: letters(1)
integer(c_int64_t), target :: longs(1)
integer(c_size_t), target :: bytes
type(c_ptr), target :: address, addresses(1)
"""


@dataclass
class Programs:
    c: list[str] = field(default_factory=list)
    cases: list[str] = field(default_factory=list)
    declarations: list[str] = field(default_factory=list)
    statements: list[str] = field(default_factory=list)

    def compare(self, in_c: str, in_fortran: str) -> None:
        self.statements.append(f"call compare({len(self.cases)}, real({in_fortran}, c_double))")
        self.cases.append(f'case {len(self.cases)}: expect("{in_c}", (double)({in_c}), value); break;')


def bits_of(pointer: str) -> str:
    return f"transfer({pointer}, 0_c_intptr_t)"


def add_struct(programs: Programs, name: str, body: str) -> None:
    own = f"an_{name}"
    programs.c.append(f"const {name} {own} = {name.removesuffix('_args').upper()}_INIT;")
    programs.declarations.append(f"type({name}), target :: {own}")
    programs.compare(f"sizeof({name})", f"c_sizeof({own})")
    for kind, members in re.findall(r"\s*([^;,]+) (\w+(?:, \w+)*);", body):
        for member in members.split(", "):
            in_c, in_fortran = f"{own}.{member}", f"{own}%{member}"
            start = bits_of(f"c_loc({own})")
            programs.compare(f"offsetof({name}, {member})", f"{bits_of(f'c_loc({in_fortran})')} - {start}")
            programs.compare(f"sizeof({in_c})", f"c_sizeof({in_fortran})")
            # Each of these intrinsics compiles only for the right kind of type.
            if kind in ("float", "double"):
                programs.compare(in_c, f"scale({in_fortran}, 0)")
            elif kind.endswith("_t"):
                programs.compare(in_c, f"ishft({in_fortran}, 0)")
            elif kind.endswith(("*", "_callback")):
                programs.compare("0", f"merge(1, 0, c_associated({in_fortran}))")
            else:
                programs.statements.append(f"an_{kind} = {in_fortran}")
                programs.compare(f"{in_c}.code", f"{in_fortran}%code")


def add_function(programs: Programs, result: str, name: str, parameters: str) -> None:
    arguments, checks = [], []
    for place, (kind, parameter) in enumerate(re.findall(r"\s*([^,]+) (\w+)", parameters), 1):
        if kind in (*HANDLES, "size_t"):
            bits = f"{place}_c_intptr_t"
            actual = f"{place}_c_size_t" if kind == "size_t" else f"transfer({bits}, c_null_ptr)"
        else:
            pointee = kind.replace("const", "").replace(" ", "").removesuffix("*")
            actual = POINTEES.get(pointee, f"an_{pointee}")
            bits = bits_of(f"c_loc({actual})")
        programs.statements.append(f"expected({place}) = {bits}")
        arguments.append(f"{parameter}={actual}")
        checks.append(f'expect("{parameter} of {name}", (intptr_t){parameter}, expected[{place - 1}]);')
    call = f"{name}({', '.join(arguments)})"
    statement, ending = {
        "void": (f"call {call}", ""),
        "autotune_status": (f"if ({call} /= -5 .or. kind({call}) /= c_int32_t) error stop '{name}'", "return -5;"),
        "const char*": (f"if (autotune_text({call}) /= '{name}') error stop '{name}'", f'return "{name}";'),
    }[result]
    programs.statements.append(statement)
    programs.c.append(f"{result} {name}({parameters}) {{ {' '.join(checks)} {ending} }}")


def generate() -> tuple[str, str]:
    header = re.sub(r"/\*.*?\*/", "", (INCLUDE / "autotune.h").read_text(), flags=re.S)
    constants = re.findall(r"\b(AUTOTUNE_\w+) =", header)
    structs = re.findall(r"typedef struct (\w+) \{(.*?)\}", header, re.S)
    functions = re.findall(r"^(\w[\w *]*) (autotune_\w+)\(([^)]*)\);", header, re.M)
    # The same names on both sides also show that the patterns above have missed nothing.
    declared = {*constants, *(each[0] for each in structs), *(each[1] for each in functions), "autotune_text"}
    module = re.sub(r"!.*", "", (INCLUDE / "autotune.f90").read_text())
    if unmatched := declared ^ set(re.findall(r"\bautotune_\w+", module, re.I)):
        sys.exit(f"only one of autotune.h and autotune.f90 has {sorted(unmatched)}")

    programs = Programs()
    for constant in constants:
        programs.compare(constant, constant)
    for struct in structs:
        add_struct(programs, *struct)
    for function in functions:
        add_function(programs, *function)
    print(f"{len(constants)} constants, {len(structs)} structs and {len(functions)} functions")
    return (
        "\n".join([C_START, *programs.c, "void compare(int index, double value) { switch (index) {", *programs.cases])
        + "}}\n",
        "\n".join([FORTRAN_START, *programs.declarations, *programs.statements, "end program\n"]),
    )


def main(build: Path) -> None:
    compilers = dict(re.findall(r"^CMAKE_(C|Fortran)_COMPILER:\w+=(/.*)", (build / "CMakeCache.txt").read_text(), re.M))
    if "gfortran" not in Path(compilers.get("Fortran", "")).resolve().name:
        sys.exit(SKIPPED)
    with tempfile.TemporaryDirectory() as folder:
        for name, text in zip(("stubs.c", "agrees.f90"), generate(), strict=True):
            Path(folder, name).write_text(text)
        flags = ["-std=f2018", "-ffree-line-length-none", "-fmax-errors=5"]
        for command in (
            [compilers["C"], "-c", f"-I{INCLUDE}", "stubs.c"],
            [compilers["Fortran"], *flags, str(INCLUDE / "autotune.f90"), "agrees.f90", "stubs.o", "-o", "agrees"],
            ["./agrees"],
        ):
            subprocess.run(command, cwd=folder, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
