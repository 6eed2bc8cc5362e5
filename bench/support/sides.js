// V8's 256-bit pass is a flag of the whole process. So each side of a comparison has a process of its own, and they take turns:
//   default   today's package with no option
//   wide      today's package with wideVectors
//   release   the last release
import { fork } from 'node:child_process';
import { once } from 'node:events';

/** Imports `program` in a new process. Resolves to its exported functions, which run there, and `stop`. */
async function startSide(side, program) {
  const child = fork(new URL('serve.js', import.meta.url), [String(program)], {
    env: { ...process.env, NIBBLEKIT_SIDE: side },
    execArgv: [],
    serialization: 'advanced',
  });
  child.on('exit', (status, signal) => {
    if (status !== 0 && !child.killed) throw new Error(`the ${side} side ended with ${signal ?? `status ${status}`}`);
  });
  const answer = async () => (await once(child, 'message'))[0].value;
  const { names, whyNot } = await answer();
  if (whyNot) {
    child.kill();
    return console.log(`There are no ${side} figures: ${whyNot}.`);
  }
  const remote = (name) => [name, (...args) => (child.send({ name, args }), answer())];
  return { ...Object.fromEntries(names.map(remote)), stop: () => child.kill() };
}

/** Runs `use` on the sides by name. The wide one is left out where the pass is not to be had. */
export async function withSides(names, program, use) {
  const started = await Promise.all(names.map(async (name) => [name, await startSide(name, program)]));
  const sides = Object.fromEntries(started.filter(([, side]) => side));
  try {
    return await use(sides);
  } finally {
    for (const side of Object.values(sides)) side.stop();
  }
}

/** Asks one side after another, as no two may run at once. */
export async function inTurn(sides, ask) {
  const answers = {};
  for (const [name, side] of Object.entries(sides)) answers[name] = await ask(side, name);
  return answers;
}

/** Asks every side in each round, with another going first each time. Resolves to each side's list of answers. */
export async function inRounds(sides, rounds, ask) {
  const turns = Object.entries(sides);
  const answers = Object.fromEntries(turns.map(([name]) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, side] of turns) answers[name].push(await ask(side, round));
    turns.push(turns.shift());
  }
  return answers;
}
