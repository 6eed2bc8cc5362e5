import { hasHash } from '../checked-source.js';
import { hasDisk } from '../disk.js';
import { hashIn, isSha256 } from '../hash.js';
import { TransientError, urlLabel, type HttpClient } from '../http-client.js';
import { HttpSource, type HttpFileOptions } from '../http.js';
import { fileUrl, versionOf, type Download, type Origin } from '../origin.js';
import { hasCode, MissingFileError, SourceError } from '../source-error.js';
import { findQuantization, formatHubName, ggufModels, noSuchQuantization, type HubName } from './name.js';
import { servedHash } from './served-hash.js';
import { hubEndpoint, isOffline } from './settings.js';
import { isCommit, Snapshots } from './snapshots.js';

/** An inspection reads a larger file only for its header. */
const MOST_INSPECTED_BYTES = 2 ** 25;

interface Listing {
  rfilename: string;
  size?: number;
  /** Of a file in LFS, this is the id of its pointer. */
  blobId?: string;
  lfs?: { sha256?: string } | null;
}

/** The part of the hub's model information that is used. A mirror may leave out any of it. */
interface ModelInfo {
  sha?: string;
  siblings?: Listing[];
}

/** One revision of a model on the hub. All its files come from one commit, however long they take. */
export class Repository {
  private commit?: string;
  private readonly snapshots?: Snapshots;
  private settled?: Promise<void>;
  private info: ModelInfo = {};
  /** Why there is no `info`. */
  private infoFailure?: SourceError;
  /** What the files' own responses name, on a mirror that gives no model information. */
  private servedCommit?: string;
  /** Files in Hugging Face's cache that do not have their hash. */
  private readonly damaged = new Set<string>();

  constructor(
    private readonly client: HttpClient,
    private readonly name: HubName,
    private readonly isInspection: boolean,
  ) {
    if (hasDisk() && client.options.cache !== false) this.snapshots = new Snapshots(name.repository);
  }

  /** The path of the GGUF file that the name's quantization picks. */
  async findQuantized(): Promise<string> {
    await this.settle();
    const listed = this.listedFiles();
    const files = listed ?? ((this.commit && (await this.snapshots?.files(this.commit))) || []);
    const found = findQuantization(this.name, files);
    if (found) return found;
    if (listed) throw noSuchQuantization(this.name, files);
    const label = `${formatHubName(this.name)}:${this.name.quantization}`;
    const { code = 'server', message = 'the hub listed no files' } = this.infoFailure ?? {};
    throw new SourceError(code, label, `cannot find the file of ${label}: ${message}`);
  }

  /** `folder` is empty, or ends with a slash. */
  origin(folder: string): Origin {
    return {
      label: urlLabel(this.urlOf(folder, this.name.revision)),
      isOnHub: true,
      download: (name, options) => this.download(folder + name, options),
      commit: () => this.commit,
      pin: (commit) => {
        if (!this.settled) this.commit = commit;
      },
    };
  }

  private urlOf(path: string, revision: string): URL {
    return fileUrl(new URL(`${this.name.repository}/resolve/${encodeURIComponent(revision)}/`, hubEndpoint()), path);
  }

  private listedFiles(): string[] | undefined {
    return this.info.siblings?.map(({ rfilename }) => rfilename);
  }

  private get isOutOfReach(): boolean {
    return this.infoFailure instanceof TransientError || hasCode(this.infoFailure, 'offline');
  }

  private async fetchInfo(): Promise<ModelInfo> {
    const { repository, revision } = this.name;
    const address = `api/models/${repository}/revision/${encodeURIComponent(this.commit ?? revision)}?blobs=true`;
    const url = new URL(address, hubEndpoint());
    const text = await this.client.getText(url);
    try {
      const { sha, siblings } = JSON.parse(text) as ModelInfo;
      return { sha, siblings: siblings?.filter(({ rfilename }) => typeof rfilename === 'string') };
    } catch {
      throw new SourceError('server', urlLabel(url), `${urlLabel(url)} answered with no model information`);
    }
  }

  /** Settles the commit. Where the hub does not tell it, the files' own answers say what is wrong, if anything. */
  private settle(): Promise<void> {
    return (this.settled ??= (async () => {
      try {
        this.info = await this.fetchInfo();
      } catch (error) {
        if (!(error instanceof SourceError)) throw error;
        this.infoFailure = error;
      }
      this.commit ??= isCommit(this.info.sha) ? this.info.sha : await this.snapshots?.commitOf(this.name.revision);
      if (this.commit && this.isOutOfReach && !isOffline()) {
        this.client.options.onNote?.(`${this.infoFailure!.message}; using what is cached of ${this.name.repository}`);
      }
    })());
  }

  private async fromSnapshot(path: string): Promise<Download | undefined> {
    if (!this.commit || !this.snapshots || this.damaged.has(path)) return undefined;
    if (await this.snapshots.knowsAbsent(this.commit, path)) throw this.absent(path);
    const source = await this.snapshots.open(this.commit, path);
    if (!source) return undefined;
    const { size = source.size, hash = await this.snapshots.hashOf(this.commit, path) } = this.listing(path);
    const { signal, onNote } = this.client.options;
    const isUnchecked = !hash || (this.isInspection && size > MOST_INSPECTED_BYTES);
    if (source.size === size && (isUnchecked || (await hasHash(source, hash, signal)))) {
      return { source, hash, isLocal: true };
    }
    this.damaged.add(path);
    onNote?.(`${source.label} is not as on the hub, and is passed over`);
    return undefined;
  }

  private listing(path: string): { size?: number; hash?: string } {
    const { size, blobId, lfs } = this.info.siblings?.find(({ rfilename }) => rfilename === path) ?? {};
    return { size, hash: hashIn(lfs ? lfs.sha256 : blobId) };
  }

  private absent(path: string, cause?: string): MissingFileError {
    const label = urlLabel(this.urlOf(path, this.name.revision));
    const files = this.listedFiles() ?? [];
    const [example] = /^(config\.json|model\.safetensors)$|\.gguf$/.test(path) ? ggufModels(files) : [];
    const advice = example && `; name a GGUF file, as in ${formatHubName({ ...this.name, path: example })}`;
    return new MissingFileError(label, `${cause ?? `there is no ${label}`}${advice ?? ''}`);
  }

  private async download(path: string, options?: HttpFileOptions): Promise<Download> {
    // A pinned commit whose file is on disk, under its hash, needs no request at all.
    if (!this.commit || !(await this.snapshots?.hashOf(this.commit, path))) await this.settle();
    const local = await this.fromSnapshot(path);
    if (local) return local;
    await this.settle();
    if (this.isOutOfReach) throw this.outOfReach(path, this.infoFailure!);

    const { size, hash } = this.listing(path);
    const url = this.urlOf(path, this.commit ?? this.name.revision);
    const source = await HttpSource.open(this.client, url, { ...options, size }).catch((error: unknown) => {
      if (!(error instanceof MissingFileError)) throw error;
      if (!this.listedFiles()?.includes(path)) throw this.absent(path, error.message);
      const message = `${error.message}, although the hub lists it`;
      this.client.options.onNote?.(message);
      throw new MissingFileError(error.file, message, { presumedFrom: error });
    });
    if (source.commit && source.commit !== (this.servedCommit ??= source.commit)) {
      source.close();
      throw new SourceError('changed', source.label, `${this.name.repository} changed on the hub during the download`);
    }
    const version = isSha256(hash) ? hash : versionOf(source, this.commit);
    return { source, version, hash: hash ?? (await servedHash(this.client, source)) };
  }

  /** As in transformers, an optional file that a cached model lacks counts as absent while the hub cannot be asked. */
  private outOfReach(path: string, failure: SourceError): SourceError {
    const label = formatHubName({ ...this.name, path });
    const message = `${label} is not in a cache, and ${failure.message}`;
    if (this.damaged.has(path)) {
      return new SourceError(
        failure.code,
        label,
        `${label} is damaged in Hugging Face's cache, and ${failure.message}`,
      );
    }
    if (this.commit) return new MissingFileError(label, message, { presumedFrom: failure });
    return failure.code === 'offline' ? new SourceError('offline', label, message) : failure;
  }
}
