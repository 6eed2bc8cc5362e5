// What to tell someone who gives an ONNX model to the loader of GGUF and safetensors.
import type { Folder } from '../../sources/byte-source.js';
import { hasCode, SourceError } from '../../sources/source-error.js';

export const RUN_ONNX = "run it with createSession from 'nibblekit/onnx'";

/** A folder on a server cannot be listed, so these are the names that exporters give. */
const USUAL_NAMES = ['model', 'model_q4', 'model_quantized', 'model_q4f16', 'decoder_model_merged'].flatMap((name) => [
  `onnx/${name}.onnx`,
  `${name}.onnx`,
]);

async function firstPresent(folder: Folder, names: string[]): Promise<string | undefined> {
  for (const name of names) {
    const source = await folder.open(name).catch(() => undefined);
    source?.close();
    if (source) return name;
  }
  return undefined;
}

/** Adds to a loader's error that its folder has an ONNX model, if it has that and none of the `weights`. */
export async function adviseOnOnnx(error: unknown, folder: Folder, weights: string[]): Promise<void> {
  const isAboutFiles =
    error instanceof SourceError ? hasCode(error, 'missing') : error instanceof Error && error.name !== 'AbortError';
  const found = isAboutFiles && (await firstPresent(folder, [...weights, ...USUAL_NAMES]));
  if (found && !weights.includes(found))
    (error as Error).message += `. The folder has the ONNX model ${found}: ${RUN_ONNX}`;
}
