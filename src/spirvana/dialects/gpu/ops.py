"""The `gpu` dialect, put together from its parts."""

from spirvana.dialects.gpu import device, host, kernels, types
from spirvana.ir import Dialect

_FOR_OTHER_BACK_ENDS = "binary kernel_metadata kernel_table mask object select_object"
_FOR_SPARSE_MATRICES = (
    "create_2to4_spmat create_bsr create_coo create_coo_aos create_csc create_csr create_dn_tensor "
    "destroy_dn_tensor destroy_sp_mat mat_transpose_mode prune_2to4_spmat_flag sddmm "
    "sddmm_buffer_size set_csr_pointers sparse.dntensor_handle sparse.spgemmop_handle "
    "sparse.spmat_handle spgemm_copy spgemm_create_descr spgemm_destroy_descr "
    "spgemm_work_estimation_or_compute spgemm_work_estimation_or_compute_kind spmat_get_size spmm "
    "spmm_buffer_size spmv spmv_buffer_size"
)

dialect = Dialect("gpu")
dialect.unsupported = (*_FOR_OTHER_BACK_ENDS.split(), *_FOR_SPARSE_MATRICES.split())
dialect.include(types.part, kernels.part, device.part, host.part)
dialect.verify_attribute = kernels.verify_attribute
