import type { ByteSource, Folder } from './byte-source.js';
import { MissingFileError } from './source-error.js';

// Asked for at run time, because bundlers for the browser fail on an import of a Node module.
export const fileSystem = () => globalThis.process.getBuiltinModule('node:fs').promises;
export const paths = () => globalThis.process.getBuiltinModule('node:path');
export const hasDisk = (): boolean => globalThis.process?.getBuiltinModule !== undefined;

interface FileStatus {
  size: number;
  mtimeMs: number;
  isDirectory(): boolean;
}

export const environment = (name: string): string | undefined => globalThis.process?.env?.[name] || undefined;
export const homeFolder = (): string => globalThis.process.getBuiltinModule('node:os').homedir();
export const userCacheFolder = (): string => environment('XDG_CACHE_HOME') ?? paths().join(homeFolder(), '.cache');

export async function statIfPresent(path: string): Promise<FileStatus | undefined> {
  try {
    return await fileSystem().stat(path);
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes((error as { code: string }).code)) return undefined;
    throw error;
  }
}

export const namesIn = (folder: string, recursive = false): Promise<string[]> =>
  fileSystem()
    .readdir(folder, { recursive })
    .catch(() => []);

export function fileSource(path: string, size: number): ByteSource {
  return {
    label: path,
    size,
    async readInto(target, offset) {
      const file = await fileSystem().open(path);
      try {
        let filled = 0;
        while (filled < target.length) {
          const { bytesRead } = await file.read(target, filled, target.length - filled, offset + filled);
          if (bytesRead === 0) break;
          filled += bytesRead;
        }
        return filled;
      } finally {
        await file.close();
      }
    },
    close() {},
  };
}

/** The diagnostics channel that hears each path that a load reads. The command writes over none of them. */
export const OPENED_FILES = 'nibblekit:opened-files';

export function announced(path: string): string {
  globalThis.process.getBuiltinModule('node:diagnostics_channel').channel(OPENED_FILES).publish(path);
  return path;
}

export function diskFolder(directory: string): Folder {
  return {
    label: directory,
    async open(name) {
      const path = paths().join(directory, name);
      const found = await statIfPresent(path);
      if (!found || found.isDirectory()) throw new MissingFileError(path, `there is no file ${path}`);
      return fileSource(announced(path), found.size);
    },
  };
}
