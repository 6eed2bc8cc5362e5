// Numbers as type arguments. The compiler emits a generic function once for each type that it is called with, so a kernel
// that takes its bit width or its dot form this way gets a copy with no choice left in its loops.

/** The number that a class of this file stands for, which is its size. */
// @inline
export function numberOf<N>(): u32 {
  return <u32>offsetof<N>();
}

@unmanaged
export class One {
  one: u8;
}

@unmanaged
export class Two extends One {
  two: u8;
}

@unmanaged
export class Three extends Two {
  three: u8;
}

@unmanaged
export class Four extends Three {
  four: u8;
}

@unmanaged
export class Five extends Four {
  five: u8;
}

@unmanaged
export class Six extends Five {
  six: u8;
}

@unmanaged
export class Eight extends Six {
  eight: u16;
}
