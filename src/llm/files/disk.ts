import { MissingFileError, type ByteSource, type Folder } from './byte-source.js';

// Asked for at run time, because bundlers for the browser fail on an import of a Node module.
const fileSystem = () => globalThis.process.getBuiltinModule('node:fs').promises;
export const paths = () => globalThis.process.getBuiltinModule('node:path');
export const hasDisk = (): boolean => globalThis.process?.getBuiltinModule !== undefined;

export async function statIfPresent(path: string): Promise<{ size: number; isDirectory(): boolean } | undefined> {
  try {
    return await fileSystem().stat(path);
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes((error as { code: string }).code)) return undefined;
    throw error;
  }
}

function fileSource(path: string, size: number): ByteSource {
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

export function diskFolder(directory: string): Folder {
  return {
    label: directory,
    async open(name) {
      const path = paths().join(directory, name);
      const found = await statIfPresent(path);
      if (!found || found.isDirectory()) throw new MissingFileError(`there is no file ${path}`);
      return fileSource(path, found.size);
    },
  };
}
