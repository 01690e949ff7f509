#map = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
module {
  func.func @main(%arg0: tensor<2x3x9x11xf32>) -> tensor<2x5x18x22xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant dense_resource<torch_tensor_3_5_3_3_torch.float32> : tensor<3x5x3x3xf32>
    %cst_1 = arith.constant dense_resource<torch_tensor_5_torch.float32> : tensor<5xf32>
    %c2 = arith.constant 2 : index
    %0 = tensor.empty() : tensor<5x3x3x3xf32>
    %1 = linalg.fill ins(%cst : f32) outs(%0 : tensor<5x3x3x3xf32>) -> tensor<5x3x3x3xf32>
    %2 = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} outs(%1 : tensor<5x3x3x3xf32>) {
    ^bb0(%out: f32):
      %7 = linalg.index 0 : index
      %8 = linalg.index 1 : index
      %9 = linalg.index 2 : index
      %10 = linalg.index 3 : index
      %11 = arith.subi %c2, %9 : index
      %12 = arith.subi %c2, %10 : index
      %extracted = tensor.extract %cst_0[%8, %7, %11, %12] : tensor<3x5x3x3xf32>
      linalg.yield %extracted : f32
    } -> tensor<5x3x3x3xf32>
    %3 = tensor.empty() : tensor<2x3x20x24xf32>
    %4 = linalg.fill ins(%cst : f32) outs(%3 : tensor<2x3x20x24xf32>) -> tensor<2x3x20x24xf32>
    %inserted_slice = tensor.insert_slice %arg0 into %4[0, 0, 1, 1] [2, 3, 9, 11] [1, 1, 2, 2] : tensor<2x3x9x11xf32> into tensor<2x3x20x24xf32>
    %5 = tensor.empty() : tensor<2x5x18x22xf32>
    %broadcasted = linalg.broadcast ins(%cst_1 : tensor<5xf32>) outs(%5 : tensor<2x5x18x22xf32>) dimensions = [0, 2, 3] 
    %6 = linalg.conv_2d_nchw_fchw {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>} ins(%inserted_slice, %2 : tensor<2x3x20x24xf32>, tensor<5x3x3x3xf32>) outs(%broadcasted : tensor<2x5x18x22xf32>) -> tensor<2x5x18x22xf32>
    return %6 : tensor<2x5x18x22xf32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      torch_tensor_3_5_3_3_torch.float32: "0x04000000E67E12BE6F0108BE4683BB3DB4427F3C3DE60C3CAD0FA9BDA01080BDD08732BD2AB414BED8DAFD3B82FAD73C855604B90B2E453D50D7103EFF58223DB0855FBDE3497BBDCC54C3BD61A3D3BD34ACC4BC98FCD7BCC8D0873DDB7E82BD7162F33DB038D6BD7D22DE391A38093EB4CA173EF6D8B0BD8F87D93C1B40903CB0238FBD29F552BDDC61253D214BD4BDC47DC93C231C843D159E70BDCA97FD3DFABB20BC7B848A3D502B173EC8A33ABDBDE6A53DF0A52EBD1062B2BCE9F4CEBCC4C672BAEBA966BD9A1D0F3D520FB83B7286C13DF62CF7BC2BEC743CBB2263BD3CACFFBD8B16773DD9429C3C9B8874BD07724EBD0DAF1F3DE0CFDCBC3881C73D1D580A3CF6A4663D6204853DD2D115BD7617843D184AE13DF5C9E03B7CFAEE3CA67DB13BD660D33D33E580BD8049A2BDDD08853D3EDA04BE2CA11C3B5C678CBDBF81C93D421F0EBEAC1CB93D3406173E9318F73C52BA22BC8B42163E407882BD80B743BC01B185BD2593A8BCC9B4043D9F1AA33C07A7E6BCE59F18BEB41EFA3B41B290BB49B6B73C3EEFE93D4D60143EBA20B5BD1D4B18BC4AA674BD2EB00CBE1A27DEBD34450F3EDD01B23DB6FDA33DCDAAA93D7E8DF2BDA13F803C94120E3EE661AABDADCB073EF07C203D52CAD63D2BC982BD6ABF8C3D465207BE91141BBC36AA4B3D3F1D373DC679FF3D6400163E98DF0A3E7EF9CC3DB0A4D63DEC919DBCE8ECECBD70AB62BDB11889BC95FAA4BD320F9C3DF155563DA40AC53CF47E133D",
      torch_tensor_5_torch.float32: "0x040000004418063EE8655E3D25DD05BE1C9CDDBD568F863D"
    }
  }
#-}
