// Stands before a kernel that takes indices, which an earlier command may have written, and stops the list at a wrong one.

// @shared
@unmanaged
export class IndexCheck {
  indices: usize;
  limit: u32;
  refusal: usize;
}

export function checkIndices(begin: u32, end: u32, _scratch: usize, job: IndexCheck): void {
  for (let i = begin; i < end; i++) {
    if (load<u32>(job.indices + i * 4) >= job.limit) return store<u32>(job.refusal, i + 1);
  }
}
