// The status line. A model may load while another replies, and what one says must not wipe what the other said.
import { showStatus } from '../dom.js';

const parts = { load: { text: '', failed: false }, reply: { text: '', failed: false } };

export function setStatus(about: keyof typeof parts, text: string, failed = false): void {
  parts[about] = { text, failed };
  const { load, reply } = parts;
  showStatus(`${load.text}\n${reply.text}`.trim(), load.failed || reply.failed);
}
