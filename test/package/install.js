// Packs the tarball, and installs it in a project outside the checkout beside the fixture and a tiny model.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { bundleEveryCase } from '../support/bundle.js';
import { hubFiles, tinyModel } from '../support/models.js';

export default async function install({ provide }) {
  const project = mkdtempSync(join(tmpdir(), 'nibblekit-package-'));
  execFileSync('npm', ['pack', '--silent', '--pack-destination', project], { cwd: join(import.meta.dirname, '../..') });
  const tarball = join(project, readdirSync(project)[0]);
  cpSync(join(import.meta.dirname, 'fixture'), project, { recursive: true });
  await bundleEveryCase(join(project, 'every-case.js'));
  writeFileSync(join(project, 'package.json'), JSON.stringify({ private: true, type: 'module' }));
  const files = Object.entries(hubFiles(tinyModel())).map(([name, bytes]) => [
    name,
    Buffer.from(bytes).toString('base64'),
  ]);
  writeFileSync(join(project, 'model.js'), `export const FILES = ${JSON.stringify(files)};`);
  execFileSync('npm', ['install', '--silent', '--no-audit', tarball], { cwd: project });
  provide('project', project);
  provide('tarball', tarball);
  return () => rmSync(project, { recursive: true });
}
