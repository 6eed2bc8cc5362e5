// The last release, as a peer: the one that is the same on every CPU. It is built once, from the project's own history.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';

export const RELEASE = '0713731';

const root = join(import.meta.dirname, '../..');

/** The folder of the built release. NIBBLEKIT_RELEASE may name one that is built already. */
export function releaseFolder() {
  if (process.env.NIBBLEKIT_RELEASE) return resolve(process.env.NIBBLEKIT_RELEASE);
  const folder = join(root, 'build', `release-${RELEASE}`);
  if (existsSync(folder)) return folder;
  console.error(`Building the release ${RELEASE} in ${folder}, once`);
  const unfinished = `${folder}-unfinished`;
  rmSync(unfinished, { recursive: true, force: true });
  mkdirSync(unfinished, { recursive: true });
  execFileSync('git', ['archive', '--output', join(unfinished, 'source.tar'), RELEASE], { cwd: root });
  execFileSync('tar', ['-xf', 'source.tar'], { cwd: unfinished });
  execFileSync('npm', ['ci', '--no-audit', '--no-fund'], { cwd: unfinished, stdio: ['ignore', 2, 2] });
  renameSync(unfinished, folder);
  return folder;
}

/** One of the release's entries: 'index', 'llm', 'reference' or 'numerics'. */
export const importRelease = (entry = 'index') => import(pathToFileURL(join(releaseFolder(), `dist/${entry}.js`)));
