// The process of one side: see sides.js.
import { createKernels, SIDE } from './library.js';

const program = await import(process.argv[2]);
const { info } = await createKernels();
const whyNot = SIDE === 'wide' && info.forms.vectors !== '256-bit' && info.notes.at(-1);
process.on('message', async ({ name, args }) => process.send({ value: await program[name](...args) }));
process.send({ value: { names: Object.keys(program), whyNot } });
