// Runs a list of commands. A command is one kernel, the count of its units of work, and its job: the record of its operands.
//
// The calling thread walks the list. It runs a command of one chunk itself. Any other it posts in the team's words, where
// every thread, the caller too, claims chunks by counting `unclaimed` down. A thread reads the command only while it holds a
// chunk, when the command cannot change. The caller goes on once `unfinished` is 0, so it never waits for an idle worker.

/** The words of a command's header. Its job follows them. */
// @shared
export const enum CommandWord {
  /** Of the whole command. */
  bytes,
  kernel,
  units,
  /** The units that a thread claims at once. */
  chunk,
  /** Thread t has the scratch at `scratch + t · scratchStep`. */
  scratch,
  scratchStep,
  /** Which call of a plan it belongs to. */
  call,
  job,
}

/** The words that an instance's threads share. Those that different threads write are a cache line apart. */
// @shared
export const enum TeamWord {
  unclaimed,
  command,
  sleepers,
  stopped,
  unfinished = 16,
  callerSleeps,
  /** How often a thread looks at a word before it returns to JavaScript, which has a clock and can sleep. */
  looks = 32,
  /** A worker sets it when a kernel has trapped. */
  failed,
  /** A kernel that meets an item which it must not take stores that item's index plus 1. */
  refusal,
  count = 48,
}

/** The build gives this a body, which calls the kernel of that number: see scripts/link-kernels.js. */
declare function runKernel(kernel: u32, begin: u32, end: u32, scratch: usize, job: usize): void;

// @inline
function wordOf(command: usize, word: CommandWord): u32 {
  return load<u32>(command + 4 * word);
}

// @inline
function read(team: usize, word: TeamWord): i32 {
  return atomic.load<i32>(team + 4 * word);
}

// @inline
function runUnits(command: usize, begin: u32, end: u32, thread: u32): void {
  const scratch = wordOf(command, CommandWord.scratch) + thread * wordOf(command, CommandWord.scratchStep);
  runKernel(wordOf(command, CommandWord.kernel), begin, end, scratch, command + 4 * CommandWord.job);
}

// @inline
function chunksOf(command: usize): u32 {
  return (wordOf(command, CommandWord.units) - 1) / wordOf(command, CommandWord.chunk) + 1;
}

function runChunks(team: usize, thread: u32): void {
  while (read(team, TeamWord.unclaimed) > 0) {
    const left = atomic.sub<i32>(team + 4 * TeamWord.unclaimed, 1);
    if (left <= 0) return;
    const command = <usize>read(team, TeamWord.command);
    const chunk = wordOf(command, CommandWord.chunk);
    const begin = (chunksOf(command) - left) * chunk;
    runUnits(command, begin, min(begin + chunk, wordOf(command, CommandWord.units)), thread);
    const unfinished = team + 4 * TeamWord.unfinished;
    if (atomic.sub<i32>(unfinished, 1) == 1 && read(team, TeamWord.callerSleeps)) atomic.notify(unfinished, 1);
  }
}

/** Whether every chunk was finished by the time that the caller stopped looking. */
function share(team: usize, command: usize): bool {
  const chunks = chunksOf(command);
  store<usize>(team + 4 * TeamWord.command, command);
  store<u32>(team + 4 * TeamWord.unfinished, chunks);
  atomic.store<u32>(team + 4 * TeamWord.unclaimed, chunks);
  if (read(team, TeamWord.sleepers)) atomic.notify(team + 4 * TeamWord.unclaimed, -1);
  runChunks(team, 0);
  for (let looks = read(team, TeamWord.looks); read(team, TeamWord.unfinished); looks--) if (!looks) return false;
  return true;
}

/** For the caller. Returns `last`, or the command that refused an item or that a worker has yet to finish. */
export function runCommands(team: usize, command: usize, last: usize): usize {
  for (; command < last; command += wordOf(command, CommandWord.bytes)) {
    const units = wordOf(command, CommandWord.units);
    if (units <= wordOf(command, CommandWord.chunk)) runUnits(command, 0, units, 0);
    else if (!share(team, command)) break;
    if (load<u32>(team + 4 * TeamWord.refusal)) break;
  }
  return command;
}

/** For a worker. Takes chunks until none has come for a while, and returns whether any came. */
export function serveCommands(team: usize, thread: u32): bool {
  let worked = false;
  for (let looks = read(team, TeamWord.looks); looks >= 0; looks--) {
    if (read(team, TeamWord.unclaimed) <= 0) continue;
    runChunks(team, thread);
    looks = read(team, TeamWord.looks);
    worked = true;
  }
  return worked;
}
