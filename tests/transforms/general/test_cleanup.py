"""`symbol-dce` and `reconcile-unrealized-casts`."""

from support.mlir_text import assert_becomes


def test_symbols_live_only_through_public_ones():
    live = """
      memref.global "private" @used : memref<f32>
      func.func private @helper() { %0 = memref.get_global @used : memref<f32> return }
      func.func private @named()
      func.func @main() attributes {my.list = [{item = @named}]} { call @helper() : () -> () return }"""
    dead = """
      memref.global "private" @unused : memref<f32>
      func.func private @cycle() { %0 = memref.get_global @unused : memref<f32> call @cycle() : () -> () return }"""
    assert_becomes("symbol-dce", live + dead, live)


def test_only_casts_that_come_full_circle_go():
    def function(body):
        return f"func.func @f(%x: i32) -> (i32, f32) {{ {body.replace('cast', 'builtin.unrealized_conversion_cast')} }}"

    before = """%0:2 = cast %x : i32 to i16, i16 %1 = cast %0#0, %0#1 : i16, i16 to i64 %2 = cast %1 : i64 to i32
      %3 = cast %2 : i32 to f32 return %2, %3 : i32, f32"""
    after = "%3 = cast %x : i32 to f32 return %x, %3 : i32, f32"
    assert_becomes("reconcile-unrealized-casts", function(before), function(after))
