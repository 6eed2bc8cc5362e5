export const DIALECTS = ['executorch-cpu', 'executorch', 'pytorch', 'torchao'] as const;
export const ELEMENT_TYPES = ['f32', 'f16', 'bf16', 'i32', 'i8', 'u8'] as const;
export const GGML_TYPES = ['Q4_0', 'Q4_1', 'Q5_0', 'Q5_1', 'Q8_0', 'Q4_K', 'Q5_K', 'Q6_K'] as const;
