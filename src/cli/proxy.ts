// The proxy variables, read as Python reads them, and so as Hugging Face's own tools do. Node's fetch ignores them.
import { BlockList, isIP } from 'node:net';
import type { Dispatcher } from 'undici';
import type { SourceOptions } from '../sources/source-options.js';

type Environment = Record<string, string | undefined>;

/** The name in lower case wins, even if it is empty. */
function setting(kind: string, environment: Environment): { name: string; value: string } | undefined {
  const name = [`${kind}_proxy`, `${kind}_proxy`.toUpperCase()].find((name) => environment[name] !== undefined);
  const value = name && environment[name]!.trim();
  return value ? { name, value } : undefined;
}

function isInSubnet(host: string, address: string, bits: number): boolean {
  const family = isIP(address) === 6 ? 'ipv6' : 'ipv4';
  if (isIP(host) !== isIP(address) || !(bits <= (family === 'ipv6' ? 128 : 32))) return false;
  const subnet = new BlockList();
  subnet.addSubnet(address, bits, family);
  return subnet.check(host, family);
}

/** An item of NO_PROXY is *, an address or subnet, a domain with its subdomains, or after a dot only the subdomains. */
function isExempt(url: URL, item: string): boolean {
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const [address, bits] = item.split('/');
  if (isIP(address)) return isInSubnet(host, address, Number(bits ?? (isIP(address) === 6 ? 128 : 32)));
  const [, scheme, name, port] = /^(?:(\w+:)\/\/)?(.*?)(?::(\d+))?\/?$/.exec(item)!;
  const ownPort = url.port || (url.protocol === 'https:' ? '443' : '80');
  if ((scheme && scheme !== url.protocol) || (port && port !== ownPort) || !name) return false;
  return name === '*' || name === url.hostname || url.hostname.endsWith(`.${name.replace(/^\*?\./, '')}`);
}

export function proxyFor(url: URL, environment: Environment = process.env): { name: string; url: URL } | undefined {
  const proxy = setting(url.protocol.slice(0, -1), environment) ?? setting('all', environment);
  const exemptions = setting('no', environment)?.value.toLowerCase().split(',') ?? [];
  if (!proxy || !/^https?:$/.test(url.protocol) || exemptions.some((item) => isExempt(url, item.trim())))
    return undefined;
  const address = proxy.value.includes('://') ? proxy.value : `http://${proxy.value}`;
  // The value is not quoted, since it may hold a password.
  if (!/^https?:/i.test(address) || !URL.canParse(address)) {
    throw new Error(`${proxy.name} must be the address of an http:// or https:// proxy`);
  }
  return { name: proxy.name, url: new URL(address) };
}

/** A `fetch` that goes through the proxies, or undefined where none is set. */
export function proxiedFetch(): SourceOptions['fetch'] {
  if (!['http', 'https', 'all'].some((kind) => setting(kind, process.env))) return undefined;
  let dispatcher: Dispatcher | undefined;
  return async (address, init) => {
    const { Agent, fetch, Pool, ProxyAgent } = await import('undici');
    // The load has time limits of its own.
    const limits = { headersTimeout: 0, bodyTimeout: 0 };
    // Each origin gets its own route, as a redirect may lead to one that NO_PROXY treats otherwise.
    dispatcher ??= new Agent({
      factory(origin) {
        const proxy = proxyFor(new URL(origin));
        return proxy
          ? new ProxyAgent({ uri: proxy.url.href, proxyTunnel: false, ...limits })
          : new Pool(origin, limits);
      },
    });
    const proxy = proxyFor(new URL(address));
    try {
      return (await fetch(address, { ...(init as object), dispatcher })) as unknown as Response;
    } catch (error) {
      if (!proxy) throw error;
      let reason = error as Error & { code?: string };
      while (reason.cause instanceof Error) reason = reason.cause;
      const cause = new Error(`${reason.message || reason.code}, through the proxy ${proxy.url.host} of ${proxy.name}`);
      throw Object.assign(error as Error, { cause: Object.assign(cause, { code: reason.code }) });
    }
  };
}
