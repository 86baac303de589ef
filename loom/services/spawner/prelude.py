"""What the spawner's process imports before its first fork. Nothing else may import it."""

from importlib import import_module

from loom.bytecode import keep_bytecode

keep_bytecode()
import_module("loom.dispatch.workers.child")
