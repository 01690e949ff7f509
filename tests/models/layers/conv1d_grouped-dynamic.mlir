module {
  func.func @main(%arg0: tensor<?x6x?xf32>) -> tensor<?x9x?xf32> {
    %c0 = arith.constant 0 : index
    %c2 = arith.constant 2 : index
    %c2_i64 = arith.constant 2 : i64
    %cst = arith.constant dense_resource<torch_tensor_9_2_3_torch.float32> : tensor<9x2x3xf32>
    %cst_0 = arith.constant dense_resource<torch_tensor_9_torch.float32> : tensor<9xf32>
    %dim = tensor.dim %arg0, %c0 : tensor<?x6x?xf32>
    %dim_1 = tensor.dim %arg0, %c2 : tensor<?x6x?xf32>
    %0 = arith.index_cast %dim_1 : index to i64
    %1 = arith.subi %0, %c2_i64 : i64
    %2 = arith.index_cast %1 : i64 to index
    %3 = tensor.empty(%dim, %2) : tensor<?x9x?x1xf32>
    %broadcasted = linalg.broadcast ins(%cst_0 : tensor<9xf32>) outs(%3 : tensor<?x9x?x1xf32>) dimensions = [0, 2, 3] 
    %expanded = tensor.expand_shape %arg0 [[0], [1, 2], [3, 4]] output_shape [%dim, 3, 2, %dim_1, 1] : tensor<?x6x?xf32> into tensor<?x3x2x?x1xf32>
    %expanded_2 = tensor.expand_shape %cst [[0, 1], [2], [3, 4]] output_shape [3, 3, 2, 3, 1] : tensor<9x2x3xf32> into tensor<3x3x2x3x1xf32>
    %expanded_3 = tensor.expand_shape %broadcasted [[0], [1, 2], [3], [4]] output_shape [%dim, 3, 3, %2, 1] : tensor<?x9x?x1xf32> into tensor<?x3x3x?x1xf32>
    %4 = linalg.conv_2d_ngchw_gfchw {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>} ins(%expanded, %expanded_2 : tensor<?x3x2x?x1xf32>, tensor<3x3x2x3x1xf32>) outs(%expanded_3 : tensor<?x3x3x?x1xf32>) -> tensor<?x3x3x?x1xf32>
    %collapsed = tensor.collapse_shape %4 [[0], [1, 2], [3, 4]] : tensor<?x3x3x?x1xf32> into tensor<?x9x?xf32>
    return %collapsed : tensor<?x9x?xf32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      torch_tensor_9_2_3_torch.float32: "0x040000003B9C77BE8C40193ECD68533E3BA2953EE94F1C3EA8E0CEBEB89787BE9EBC503ECCFEAE3D3C0EA3BE1DB870BE6CA3C43EF1D78C3E584736BE886ED2BD731DC7BEDD72F0BB20689DBE3D3BA1BE0346B8BC00127B3DDE332BBE2D0F783EC3657EBE4DA9BD3E583E8F3E0144B0BE1F17D0BD21E8963C3FF9733DB54CC63D9D0D243E0D54C83C0FFA4BBE9DD0453E5581C8BE60C777BE864CD1BDCCA24BBE1D3F12BEE451ABBE7CD9B1BD5DB8B23DE22B88BE85A1ABBC1FA1953EABE62BBD19E5393CF04110BDA535A93DB8E7843E12FFC53ECBBD843E0B73C63E",
      torch_tensor_9_torch.float32: "0x04000000D1DEF1BC1DC5BBBEAC2F46BE2F538E3E45702DBBD3C94FBE482DA0BE5F9DC3BED06AB0BE"
    }
  }
#-}
