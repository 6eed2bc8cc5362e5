import { execFileSync } from 'node:child_process';
import { chromium } from 'playwright-core';

/** For the Chromium that $CHROMIUM names, or else the one on PATH. */
export function chromiumOptions(args = []) {
  const executablePath = process.env.CHROMIUM ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim();
  return { executablePath, args: ['--disable-quic', ...args] };
}

export const launchChromium = (args) => chromium.launch(chromiumOptions(args));
