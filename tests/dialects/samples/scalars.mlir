func.func @arith(%i: i32, %f: f32, %v: vector<4xi8>, %b: i1, %m: vector<4xi1>, %n: index, %e: f8E4M3FN) {
  %c0 = arith.constant -7 : i32
  %c1 = arith.constant 0xFF800000 : f32
  %c2 = arith.constant {note = "café \22x\22\n"} dense<[[1.5, -0.0], [3.0e-40, 0x7FC00001]]> : tensor<2x2xf32>
  %c3 = arith.constant dense<[true, false]> : vector<2xi1>
  %c4 = arith.constant dense<(1.0, 2.0)> : tensor<3xcomplex<f64>>
  %c5 = arith.constant dense<> : tensor<0x2xbf16>
  %c6 = arith.constant dense<"0x01000200"> : tensor<2xi16>
  %0 = arith.addi %i, %i overflow<nsw, nuw> : i32
  %1 = arith.divsi %v, %v exact : vector<4xi8>
  %2 = arith.mulf %f, %f fastmath<nnan,ninf> : f32
  %3:2 = arith.addui_extended %v, %v : vector<4xi8>, vector<4xi1>
  %low, %high = arith.mulsi_extended %i, %i : i32
  %4:2 = arith.mului_extended %low, %high : i32
  %5 = arith.cmpi ule, %3#0, %v : vector<4xi8>
  %6 = arith.cmpf uno, %f, %f fastmath<fast> : f32
  %7 = arith.select %b, %v, %v : vector<4xi8>
  %8 = arith.select %m, %v, %v : vector<4xi1>, vector<4xi8>
  %9 = arith.extsi %v : vector<4xi8> to vector<4xi16>
  %10 = arith.extui %b : i1 to i64
  %11 = arith.trunci %i overflow<nsw> : i32 to i8
  %12 = arith.extf %f : f32 to f64
  %13 = arith.truncf %f downward fastmath<nsz> : f32 to bf16
  %14 = arith.sitofp %i : i32 to f16
  %15 = arith.uitofp %i : i32 to f64
  %16 = arith.fptosi %f : f32 to i8
  %17 = arith.fptoui %f : f32 to i64
  %18 = arith.index_cast %i : i32 to index
  %19 = arith.index_castui %n : index to i16
  %20 = arith.bitcast %f : f32 to i32
  %21 = arith.scaling_extf %e, %f : f8E4M3FN, f32 to f32
  %22 = arith.scaling_truncf %f, %f upward : f32, f32 to f8E4M3FN
  %23 = builtin.unrealized_conversion_cast %i, %f : i32, f32 to tuple<i32, f32>
  return
}

func.func @math(%i: i32, %f: f32) {
  %0 = math.fpowi %f, %i : f32, i32
  %1 = math.clampf %f to [%f, %f] fastmath<nnan> : f32
  %2:2 = math.sincos %f : f32
  %3 = math.isnan %f : f32
  %4 = math.isinf %f : f32
  %5 = math.isfinite %f : f32
  %6 = math.isnormal %f : f32
  return
}

func.func @index(%n: index) {
  %0 = index.constant -3
  %1 = index.bool.constant true
  %2 = index.cmp slt(%n, %0)
  %3 = index.casts %n : index to i8
  %4 = index.castu %3 : i8 to index
  %5 = index.sizeof
  return
}

func.func @complex(%z: complex<f32>, %f: f32, %i: i32) {
  %0 = complex.constant [1.0 : f32, 2.0 : f32] : complex<f32>
  %1 = complex.create %f, %f : complex<f32>
  %2 = complex.re %1 : complex<f32>
  %3 = complex.im %0 : complex<f32>
  %4 = complex.abs %z fastmath<afn> : complex<f32>
  %5 = complex.angle %z : complex<f32>
  %6 = complex.eq %z, %z : complex<f32>
  %7 = complex.neq %z, %z : complex<f32>
  %8 = complex.powi %z, %i : complex<f32>, i32
  %9 = complex.bitcast %z : complex<f32> to i64
  %10 = ub.poison : complex<f32>
  ub.unreachable
}
