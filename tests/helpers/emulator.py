"""Cross-compiles an exported library, and runs it under unicorn, counting instructions."""

import subprocess
from collections import Counter
from pathlib import Path

import unicorn
from unicorn import arm_const, riscv_const

CORES = {
    "RV32I": ("riscv64-unknown-elf-", "-march=rv32i", "-mabi=ilp32"),
    "Cortex-M0": ("arm-none-eabi-", "-mcpu=cortex-m0", "-mthumb"),
    "Cortex-M4": ("arm-none-eabi-", "-mcpu=cortex-m4", "-mthumb"),
}
WARNINGS = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Werror"]
# The stack pointer, the return address, and the arguments.
ARM_REGISTERS = "SP", "LR", "R0", "R1", "R2", "R3"
RISCV_REGISTERS = "SP", "RA", "A0", "A1", "A2", "A3"
FLASH, RAM, DATA, STACK, RETURN = 0x10000, 0x1000000, 0x1800000, 0x2000000, 0x1000


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stdout + done.stderr)
    return done.stdout


def compile_objects(folder, core, optimization="-O2"):
    prefix, *flags = CORES[core]
    objects = []
    for source in sorted(Path(folder).glob("senone*.c")):
        objects.append(source.with_suffix(f".{core}{optimization}.o"))
        run(
            f"{prefix}gcc",
            *flags,
            optimization,
            *WARNINGS,
            "-ffreestanding",
            "-c",
            source,
            "-o",
            objects[-1],
        )
    return objects


class Board:
    def __init__(self, folder, core):
        prefix, *flags = CORES[core]
        objects, image = compile_objects(folder, core), Path(folder) / f"{core}.elf"
        self.flash = sum(
            int(line.split()[0]) for line in run(f"{prefix}size", *objects).splitlines()[1:]
        )
        script = Path(folder) / "layout.ld"
        script.write_text(
            f"SECTIONS {{ . = {FLASH}; .text : {{ *(.text* .rodata* .srodata*) }}"
            f" . = {RAM}; .bss : {{ *(.bss* .sbss*) }} }}"
        )
        firmware = Path(__file__).with_name("firmware.c")
        options = "-O2", "-ffreestanding", "-nostdlib", f"-I{folder}", f"-T{script}"
        run(f"{prefix}gcc", *flags, *options, firmware, *objects, "-lgcc", "-o", image)
        run(f"{prefix}objcopy", "-Obinary", "-j.text", image, image.with_suffix(".bin"))
        lines = map(str.split, run(f"{prefix}nm", image).splitlines())
        self._symbols = {name: int(address, 16) for address, _, name in lines}
        self._thumb = core != "RV32I"
        if self._thumb:
            self._cpu = unicorn.Uc(
                unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS
            )
            models = arm_const.UC_CPU_ARM_CORTEX_M0, arm_const.UC_CPU_ARM_CORTEX_M4
            self._cpu.ctl_set_cpu_model(models[core == "Cortex-M4"])
            self._registers = [getattr(arm_const, f"UC_ARM_REG_{n}") for n in ARM_REGISTERS]
        else:
            self._cpu = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
            self._registers = [getattr(riscv_const, f"UC_RISCV_REG_{n}") for n in RISCV_REGISTERS]
        self._cpu.mem_map(0, RAM, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        self._cpu.mem_map(RAM, STACK - RAM)
        self._cpu.mem_write(FLASH, image.with_suffix(".bin").read_bytes())
        self.state_size = int.from_bytes(
            self._cpu.mem_read(self._symbols["state_size"], 4), "little"
        )

    def call(self, name, *arguments):
        """An argument is a number, or an array whose address is passed."""
        values, free = [], DATA
        for argument in arguments:
            if isinstance(argument, int):
                values.append(argument)
            else:
                self._cpu.mem_write(free, argument.tobytes())
                values.append(free)
                free += argument.nbytes + -argument.nbytes % 4
        for register, value in zip(
            self._registers, [STACK, RETURN | self._thumb, *values], strict=False
        ):
            self._cpu.reg_write(register, value)
        self._cpu.emu_start(self._symbols[name] | self._thumb, RETURN)
        return self._cpu.reg_read(self._registers[2])

    def count(self, name, *arguments):
        """The instructions that a call executes."""
        blocks = Counter()

        def enter(_cpu, address, size, _data):
            blocks[address, size] += 1

        hook = self._cpu.hook_add(unicorn.UC_HOOK_BLOCK, enter)
        self._cpu.ctl_flush_tb()  # Code that is already translated would miss the hook.
        self.call(name, *arguments)
        self._cpu.hook_del(hook)
        return sum(times * self._length(*block) for block, times in blocks.items())

    def recognize(self, samples):
        text = self._cpu.mem_read(self.call("recognize", samples, len(samples)), 512)
        return text.partition(b"\0")[0].decode()

    def stack_used(self):
        return len(self._cpu.mem_read(STACK - 4096, 4096).lstrip(b"\0"))

    def _length(self, address, size):
        code, at, count = self._cpu.mem_read(address, size), 0, 0
        while at < size:
            at, count = at + (2 if self._thumb and code[at + 1] < 0xE8 else 4), count + 1
        return count
