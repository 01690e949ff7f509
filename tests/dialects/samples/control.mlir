func.func private @"declared é"(i32 {my.note}) -> (f32 {my.unit = "m"}) attributes {no_inline}

func.func @branches(%i: i32, %f: f32, %b: i1) -> f32 {
  %0 = call @"declared é"(%i) : (i32) -> f32
  %1 = constant @"declared é" : (i32) -> f32
  %2 = call_indirect %1(%i) : (i32) -> f32
  cf.assert %b, "must hold"
  cf.switch %i : i32, [default: ^late, 4: ^exit(%0 : f32), -1: ^late]
^early:
  cf.cond_br %b weights([1, 9]), ^exit(%later : f32), ^empty
^late:
  %later = arith.negf %2 : f32
  cf.br ^early
^empty:
  cf.switch %i : i32, [default: ^exit(%f : f32)]
^exit(%result: f32):
  return %result : f32
}

func.func @scf(%n: index, %i: i32, %f: f32, %b: i1, %t: tensor<4xf32>) {
  scf.for unsigned %j = %i to %i step %i : i32 {
  } {my.note}
  %0:2 = scf.for %j = %n to %n step %n iter_args(%x = %f, %y = %i) -> (f32, i32) {
    scf.yield %x, %y : f32, i32
  }
  scf.if %b {
    cf.assert %b, ""
  }
  %1 = scf.if %b -> f32 {
    scf.yield %f : f32
  } else {
    scf.yield %0#0 : f32
  }
  %2 = scf.while (%x = %f) : (f32) -> i32 {
    scf.condition(%b) %i : i32
  } do {
  ^bb0(%y: i32):
    scf.yield %f : f32
  } attributes {my.note}
  %3 = scf.index_switch %n -> f32 case 2 { scf.yield %f : f32 } default { scf.yield %1 : f32 }
  scf.index_switch %n case -2 { scf.yield } default { }
  %4 = scf.execute_region -> f32 no_inline {
    cf.br ^next
  ^next:
    scf.yield %f : f32
  }
  %5 = scf.parallel (%j) = (%n) to (%n) step (%n) init (%f) -> f32 {
    scf.reduce(%f : f32) {
    ^bb0(%x: f32, %y: f32):
      scf.reduce.return %x : f32
    }
  }
  scf.parallel (%j) = (%n) to (%n) step (%n) {
  } {mapping = [#gpu.loop_dim_map<processor = block_x, map = (d0) -> (d0), bound = (d0) -> (d0)>]}
  %6 = scf.forall (%j, %k) in (4, %n) shared_outs(%out = %t) -> (tensor<4xf32>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %t into %out[0] [4] [1] : tensor<4xf32> into tensor<4xf32>
    }
  } {mapping = [#gpu.block<x>, #gpu.block<y>]}
  scf.forall (%j) = (1) to (%n) step (2) {
  }
  return
}

func.func @affine(%n: index, %f: f32, %m: memref<4x?xf32>) {
  %0 = affine.for %i = max affine_map<(d0)[s0] -> (d0, s0)>(%n)[%n] to %n step 2 iter_args(%x = %f) -> f32 {
    %y = affine.load %m[%i - 1, %i + symbol(%n) floordiv 2] : memref<4x?xf32>
    affine.store %y, %m[0, (%i + 3) mod 4] : memref<4x?xf32>
    affine.prefetch %m[%i, %i], write, locality<0>, data : memref<4x?xf32>
    %v = affine.vector_load %m[%i, 0] : memref<4x?xf32>, vector<2xf32>
    affine.vector_store %v, %m[%i, 2] : memref<4x?xf32>, vector<2xf32>
    %z = affine.if affine_set<(d0)[s0] : (d0 - s0 >= 0, d0 mod 2 == 0)>(%i)[%n] -> f32 {
      affine.yield %y : f32
    } else {
      affine.yield %x : f32
    }
    %a = affine.apply affine_map<(d0)[s0] -> (d0 * 3 + s0 ceildiv 2)>(%i)[%n]
    %b = affine.min affine_map<(d0) -> (d0, 4)>(%a)
    %c = affine.max affine_map<() -> (-1, 4)>()
    affine.yield %z : f32
  }
  affine.for %i = -2 to 10 {
  }
  %1 = affine.parallel (%i, %j) = (0, max(%n, 2)) to (min(4, symbol(%n)), %n) step (2, 1) reduce ("addf") -> f32 {
    affine.yield %f : f32
  }
  %2:2 = affine.delinearize_index %n into (4, %n) : index, index
  %element = "affine.load"(%m, %2#1, %2#0) {map = affine_map<(d0, d1) -> (d0, d1)>} : (memref<4x?xf32>, index, index) -> f32
  %3 = affine.linearize_index disjoint [%n, %n] by (4, 2) : index
  return
}
