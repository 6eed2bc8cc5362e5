// The environment variables and files through which Hugging Face's own tools are set up.
import { announced, environment, hasDisk, homeFolder, paths, userCacheFolder } from '../disk.js';

const isSet = (name: string): boolean => /^(1|on|yes|true)$/i.test(environment(name) ?? '');
const pathFrom = (name: string): string | undefined => environment(name)?.replace(/^~(?=$|[/\\])/, homeFolder);
const hubHome = (): string => pathFrom('HF_HOME') ?? paths().join(userCacheFolder(), 'huggingface');

export function hubEndpoint(): URL {
  const address = (environment('HF_ENDPOINT') ?? 'https://huggingface.co').replace(/\/*$/, '/');
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) {
    throw new Error('HF_ENDPOINT must be an address that starts with https:// or http://');
  }
  return new URL(address);
}

export function isOnHub({ origin, pathname }: URL): boolean {
  const endpoint = hubEndpoint();
  return origin === endpoint.origin && pathname.startsWith(endpoint.pathname);
}

export const isOffline = (): boolean => isSet('HF_HUB_OFFLINE') || isSet('TRANSFORMERS_OFFLINE');

/** In milliseconds. As in huggingface_hub, 0 leaves the default. */
export function downloadTimeout(): number | undefined {
  const text = environment('HF_HUB_DOWNLOAD_TIMEOUT') ?? '0';
  if (!(Number(text) >= 0)) throw new Error(`HF_HUB_DOWNLOAD_TIMEOUT must be a number of seconds, got "${text}"`);
  return 1000 * Number(text) || undefined;
}

export const hubCacheFolder = (): string =>
  pathFrom('HF_HUB_CACHE') ?? pathFrom('HUGGINGFACE_HUB_CACHE') ?? paths().join(hubHome(), 'hub');

/** What `hf auth login` saved. */
function savedToken(): string | undefined {
  try {
    const path = pathFrom('HF_TOKEN_PATH') ?? paths().join(hubHome(), 'token');
    return globalThis.process.getBuiltinModule('node:fs').readFileSync(announced(path), 'utf8');
  } catch {
    // Public models need no token, so an unreadable file is the same as none.
    return undefined;
  }
}

export function hubToken(): string | undefined {
  if (!hasDisk() || isSet('HF_HUB_DISABLE_IMPLICIT_TOKEN')) return undefined;
  const token = (environment('HF_TOKEN') ?? environment('HUGGING_FACE_HUB_TOKEN') ?? savedToken())?.trim();
  // fetch would refuse such a header, and quote it.
  if (token && /[^!-~]/.test(token)) {
    throw new Error('the token in HF_TOKEN, or from "hf auth login", has a space or a character that no token has');
  }
  return token || undefined;
}
