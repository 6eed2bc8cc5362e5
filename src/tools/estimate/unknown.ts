/** Stands in for a count that cannot be given. The reasons are ONNX Runtime's. */
export interface Unknown {
  unknown:
    | 'invalid_metadata'
    | 'missing_semantic_value'
    | 'overflow'
    | 'partial'
    | 'unknown_shape'
    | 'unsupported_operator'
    | 'unsupported_route';
  detail: string;
}

export const unknown = (reason: Unknown['unknown'], detail: string): Unknown => ({ unknown: reason, detail });
export const isUnknown = (value: object): value is Unknown => 'unknown' in value;
