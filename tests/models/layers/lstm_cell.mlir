#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1)>
module {
  func.func @main(%arg0: tensor<2x5xf32>, %arg1: tensor<2x7xf32>, %arg2: tensor<2x7xf32>) -> (tensor<2x7xf32>, tensor<2x7xf32>) {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 1.000000e+00 : f32
    %cst_1 = arith.constant dense_resource<torch_tensor_28_torch.float32_1> : tensor<28xf32>
    %cst_2 = arith.constant dense_resource<torch_tensor_28_5_torch.float32> : tensor<28x5xf32>
    %cst_3 = arith.constant dense_resource<torch_tensor_28_torch.float32> : tensor<28xf32>
    %cst_4 = arith.constant dense_resource<torch_tensor_28_7_torch.float32> : tensor<28x7xf32>
    %0 = tensor.empty() : tensor<7x28xf32>
    %transposed = linalg.transpose ins(%cst_4 : tensor<28x7xf32>) outs(%0 : tensor<7x28xf32>) permutation = [1, 0] 
    %1 = tensor.empty() : tensor<2x28xf32>
    %2 = linalg.fill ins(%cst : f32) outs(%1 : tensor<2x28xf32>) -> tensor<2x28xf32>
    %3 = linalg.matmul ins(%arg1, %transposed : tensor<2x7xf32>, tensor<7x28xf32>) outs(%2 : tensor<2x28xf32>) -> tensor<2x28xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%3, %cst_3 : tensor<2x28xf32>, tensor<28xf32>) outs(%1 : tensor<2x28xf32>) {
    ^bb0(%in: f32, %in_9: f32, %out: f32):
      %19 = arith.addf %in, %in_9 : f32
      linalg.yield %19 : f32
    } -> tensor<2x28xf32>
    %5 = tensor.empty() : tensor<5x28xf32>
    %transposed_5 = linalg.transpose ins(%cst_2 : tensor<28x5xf32>) outs(%5 : tensor<5x28xf32>) permutation = [1, 0] 
    %6 = linalg.matmul ins(%arg0, %transposed_5 : tensor<2x5xf32>, tensor<5x28xf32>) outs(%2 : tensor<2x28xf32>) -> tensor<2x28xf32>
    %7 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%6, %cst_1 : tensor<2x28xf32>, tensor<28xf32>) outs(%1 : tensor<2x28xf32>) {
    ^bb0(%in: f32, %in_9: f32, %out: f32):
      %19 = arith.addf %in, %in_9 : f32
      linalg.yield %19 : f32
    } -> tensor<2x28xf32>
    %8 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%4, %7 : tensor<2x28xf32>, tensor<2x28xf32>) outs(%1 : tensor<2x28xf32>) {
    ^bb0(%in: f32, %in_9: f32, %out: f32):
      %19 = arith.addf %in, %in_9 : f32
      linalg.yield %19 : f32
    } -> tensor<2x28xf32>
    %extracted_slice = tensor.extract_slice %8[0, 0] [2, 7] [1, 1] : tensor<2x28xf32> to tensor<2x7xf32>
    %extracted_slice_6 = tensor.extract_slice %8[0, 7] [2, 7] [1, 1] : tensor<2x28xf32> to tensor<2x7xf32>
    %extracted_slice_7 = tensor.extract_slice %8[0, 14] [2, 7] [1, 1] : tensor<2x28xf32> to tensor<2x7xf32>
    %extracted_slice_8 = tensor.extract_slice %8[0, 21] [2, 7] [1, 1] : tensor<2x28xf32> to tensor<2x7xf32>
    %9 = tensor.empty() : tensor<2x7xf32>
    %10 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice : tensor<2x7xf32>) outs(%9 : tensor<2x7xf32>) {
    ^bb0(%in: f32, %out: f32):
      %19 = arith.negf %in : f32
      %20 = math.exp %19 : f32
      %21 = arith.addf %20, %cst_0 : f32
      %22 = arith.divf %cst_0, %21 : f32
      linalg.yield %22 : f32
    } -> tensor<2x7xf32>
    %11 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice_6 : tensor<2x7xf32>) outs(%9 : tensor<2x7xf32>) {
    ^bb0(%in: f32, %out: f32):
      %19 = arith.negf %in : f32
      %20 = math.exp %19 : f32
      %21 = arith.addf %20, %cst_0 : f32
      %22 = arith.divf %cst_0, %21 : f32
      linalg.yield %22 : f32
    } -> tensor<2x7xf32>
    %12 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice_7 : tensor<2x7xf32>) outs(%9 : tensor<2x7xf32>) {
    ^bb0(%in: f32, %out: f32):
      %19 = math.tanh %in : f32
      linalg.yield %19 : f32
    } -> tensor<2x7xf32>
    %13 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice_8 : tensor<2x7xf32>) outs(%9 : tensor<2x7xf32>) {
    ^bb0(%in: f32, %out: f32):
      %19 = arith.negf %in : f32
      %20 = math.exp %19 : f32
      %21 = arith.addf %20, %cst_0 : f32
      %22 = arith.divf %cst_0, %21 : f32
      linalg.yield %22 : f32
    } -> tensor<2x7xf32>
    %14 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%11, %arg2 : tensor<2x7xf32>, tensor<2x7xf32>) outs(%9 : tensor<2x7xf32>) {
    ^bb0(%in: f32, %in_9: f32, %out: f32):
      %19 = arith.mulf %in, %in_9 : f32
      linalg.yield %19 : f32
    } -> tensor<2x7xf32>
    %15 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%10, %12 : tensor<2x7xf32>, tensor<2x7xf32>) outs(%9 : tensor<2x7xf32>) {
    ^bb0(%in: f32, %in_9: f32, %out: f32):
      %19 = arith.mulf %in, %in_9 : f32
      linalg.yield %19 : f32
    } -> tensor<2x7xf32>
    %16 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%14, %15 : tensor<2x7xf32>, tensor<2x7xf32>) outs(%9 : tensor<2x7xf32>) {
    ^bb0(%in: f32, %in_9: f32, %out: f32):
      %19 = arith.addf %in, %in_9 : f32
      linalg.yield %19 : f32
    } -> tensor<2x7xf32>
    %17 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%16 : tensor<2x7xf32>) outs(%9 : tensor<2x7xf32>) {
    ^bb0(%in: f32, %out: f32):
      %19 = math.tanh %in : f32
      linalg.yield %19 : f32
    } -> tensor<2x7xf32>
    %18 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%13, %17 : tensor<2x7xf32>, tensor<2x7xf32>) outs(%9 : tensor<2x7xf32>) {
    ^bb0(%in: f32, %in_9: f32, %out: f32):
      %19 = arith.mulf %in, %in_9 : f32
      linalg.yield %19 : f32
    } -> tensor<2x7xf32>
    return %18, %16 : tensor<2x7xf32>, tensor<2x7xf32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      torch_tensor_28_torch.float32_1: "0x04000000C38B323D1FE1013E10C0C0BDE4A536BE6BDD9E3EA4BD013EFC141DBE5D3F0A3D9843A8BD5B6404BDA908593E3D069ABED923AF3E913F823EE345AA398C4F1EBE99D39D3D501780BE38667B3E1CB04CBECCE7933D8963BEBE7057393E6700833E2B40913E0DBCFC3C3385643ECEF6033E",
      torch_tensor_28_5_torch.float32: "0x04000000F1E4D33D95A086BE662633BD78759FBE426A9DBE63CA493D21E7BCBE461ECE3DB244B2BE99A786BEE19DA0BDA1ABB8BE8E4A9C3E5F8F9E3EF0284ABE0927A23D6CFF453EA1FAF53DFA614FBD3687B6BEDEB68C3EDDBBA9BE985B8FBD3511C03C26EFFEBD638F0DBE7140A7BE5C9AAA3CB0C82FBD95B5A83E32D7FEBDA492953E0794923C61E32DBEAA16B8BD5DAF2FBDB649803B7D0F7FBD37B9E53D735D9F3EAE57733D72300C3E9B006F3E3DDAA63D7F69323E11054B3E9E22B53E619DB0BEB370043E134C8CBC06048BBDF03715BEA0AF683E1407B13E8CED9DBE8B1B513EAD70853E9849873DF0E4913BBEEA943EC599373C7C12C1BDCEA4E4BC6159F83DC4C7C13DEC0DA7BC3159F43D3279D03DC6C29CBE6BE1C03D35CE6C3E388B313D374F0DBD9F3D943EA712A9BE3DA830BEBFEF2EBEA135A73EB52CBBBE8E8A193D6675BBBE8FA24BBC3D43103E2305B5BDC5DABB3EA7B49D3A8A5245BE439BC73D8648493E3FD944BAA78CA53E09F674BEC623253ECBC55B3EB93C403EE55F11B938F8DC3D21D197BE3CDD97BE5474C0BC900842BD23B18F3EBA848C3EDC36833E6B4631BE2CEB97BEFD84B5BE87120C3E1F60AEBE482EC1BEA19943BE4963A3BEA98618BE2CA873BE0D9046BE6BFBB73E08DF91BDCE87A03EC065093CD31447BD5FA2E2BDF0548ABE437B9BBEF6FE853E9889EEBD09ADBCBED698B13E29BDE53B177E81BE881D98BE6C83A2BEE5AFA9BE4E1EAF3EE56D853ED43EFD3C25EEA4BEAD75CABD24CAB5BE5861053EF687CDBD",
      torch_tensor_28_torch.float32: "0x04000000B1C6813E40685A3E6D50A9BEE734233D76F203BEDACE38BE8174873EAE935DBD4D7E703D62B0733EDB42823ED48C4E3EF42487BD3180ACBE2FC6B9BE3D50F33DFCF992BBA38874BEF807293E77A7AF3E07DA5F3EEE645ABD5C31513D53E076BE94AD363E64F795BE6D9A853E39C730BE",
      torch_tensor_28_7_torch.float32: "0x04000000A1A5A5BD4B85F1BD5376353E907F513E5691A93DB6DD41BD61FE18BD086AD8BB131B90BE2FD4BC3EF4EB26BE112E613EAAF858BE6249263B2D7E043E2CAFB1BE7E88313E902094BE9A09583D6E7F99BD99DB5D3E8514BC3EFB72AE3DBAD230BC39C13FBE054D103EF9493ABE23DF1F3E7DC027BE0F44833E646F943E0C536D3EF41F783B3E7C333EF956B0BE0FF09C3EF91CC9BDAC180D3E831483BD25F601BE08C135BE96A5793E029152BE038188BD7A3D433E47081C3D66D3A2BEE16DC0BE912A3CBE127CB23E9E9889BE1A4F553EE8858A3EDD6C20BEE4EA2ABE47398BBE597B713DD26C58BDB46E963C7DE1273E347E223E9937F4BD04A8D43CBCE0B73D0CD1033C49E69A3DBEC81CBE179F9E3E1ECB1EBDDB1346BD47AFADBE60468CBE67A1403CF06C6FBDFD9742BE12984A3E3A990ABDA81D083E58FEA23E3EF031BEFA7C3EBE248C9BBD2A1903BDAB9441BE9ED7B9BD957E32BCEF9B2D3E1609B33E384D8F3EFCD8233D2D1EC3BCCD47C63D82CA7CBC5A2C4BBD1017053E35729DBE1C93A4BE6BABC83A989EEABDA46F3FBE6D27B4BE3CA1813E7ABC76BCD4F14FBE1CA81DBE7781CB3D8A588CBEB2DCC63C4ABB98BB3ED9033E0E89193E8EE17CBE511E273EF820923E4E56C73C4F2D453EDF8612BED1C0993DB12EE23DCFC332BE69F66E3E77F8B6BE726211BE1DBA63BE3AC265BE58866ABE9D59B6BEF8D7843DCE1F99BDAFF1A2BE47FF22B924F280BD99A91F3E6E9497BE0FC4D9BD9A549F3D2D0F243EC73BEA3C9EC5D13D6E72C13EE51206BE1DE4833EA9B1A63E6230ABBE4E3EBB3D713C5B3E867D71BDB59A553E1DA2523C6552933EC855053CF4C977BE02F7923E4C36E63D97A3A43E7428C03DC9844D3E3652713EE257823DF4F1B3BD57DF9F3D28EE86BEE88E533C36CCF8BDB0C2C33C2B3899BED07C6C3EBE8AB2BEA2BE253EE6E27E3EB85BB1BE65D8AE3EA9DB8FBE690098BDA08F483ECC75F5BDCE75AC3EE7BD2ABEA1454FBDDCFF7CBEA28E33BEF4D7BC3EA689913E32FBE33C8C95FE3CE237A4BE8718923E501C68BD206E21BE7E019ABE511B9F3E0787373E6C1F693E964D203DC25083BE0B8B1E3E"
    }
  }
#-}
