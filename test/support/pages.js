// The pages as `nibblekit serve` serves them, in a tab that is used as a person would use it.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { launch } from 'puppeteer-core';
import { expect, onTestFinished } from 'vitest';
import { CLI } from './cli.js';

export const PHONE = { width: 375, height: 640 };

const onPath = (name) => execFileSync('which', [name], { encoding: 'utf8' }).trim();

export const BROWSERS = {
  // Chromium's sandbox does not start as root, which CI is.
  Chromium: () => launch({ executablePath: process.env.CHROMIUM ?? onPath('chromium'), args: ['--no-sandbox'] }),
  Firefox: () => launch({ browser: 'firefox', executablePath: process.env.FIREFOX ?? onPath('firefox-esr') }),
};

export async function servePages() {
  const server = spawn(process.execPath, [CLI, 'serve', '--port', '0'], { stdio: ['ignore', 'pipe', 'inherit'] });
  const [url] = /http\S+/.exec((await once(server.stdout, 'data'))[0]);
  return { url, close: () => server.kill() };
}

/** Opens `url` with empty storage until the test ends. An uncaught error in the page fails the test. */
export async function openTab(browser, url, { viewport = PHONE, downloadBehavior } = {}) {
  const context = await browser.createBrowserContext({ downloadBehavior });
  const page = await context.newPage();
  const errors = [];
  page.on('pageerror', (error) => errors.push(error)).setDefaultTimeout(180_000);
  onTestFinished(async () => {
    await context.close();
    expect(errors).toEqual([]);
  });
  await page.setViewport(viewport);
  await page.goto(url);
  return Object.assign(page, {
    texts: (selector) => page.$$eval(selector, (found) => found.map(({ textContent }) => textContent.trim())),
    field: (name) => page.$eval(`[name=${name}]`, ({ value }) => value),
    /** With the keyboard, which cannot miss a button that moves. */
    press: (button) => page.waitForSelector(button, { visible: true }).then((found) => found.press('Enter')),
    /** Sets fields by name, whether or not they are on the screen. */
    fill: (fields) =>
      page.evaluate((entries) => {
        for (const [name, value] of entries) {
          const field = Object.assign(document.querySelector(`[name=${name}]`), { value });
          for (const type of ['input', 'change']) field.dispatchEvent(new Event(type, { bubbles: true }));
        }
      }, Object.entries(fields)),
    /** Waits for a status that matches, and gives it. */
    async status(pattern) {
      const read = () => page.$eval('[role=status]', ({ textContent }) => textContent);
      let text;
      await expect.poll(async () => (text = await read()), { timeout: 180_000, interval: 20 }).toMatch(pattern);
      return text;
    },
    focused: () => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.id),
    isOnScreen: (selector) =>
      page.$eval(selector, (node) => {
        const { top, bottom, height } = node.getBoundingClientRect();
        return height > 0 && top >= 0 && bottom <= innerHeight;
      }),
    /** The second click lands on whatever the first has put there. */
    async doubleClick(selector, between) {
      await page.hover(selector);
      const [session, point] = [await page.createCDPSession(), await (await page.$(selector)).clickablePoint()];
      for (const clickCount of [1, 2]) {
        for (const type of ['mousePressed', 'mouseReleased']) {
          await session.send('Input.dispatchMouseEvent', { type, ...point, button: 'left', clickCount });
        }
        if (clickCount === 1) await between();
      }
    },
    overflowsSideways: () =>
      page.evaluate(() =>
        [document.documentElement, ...document.querySelectorAll('main, main > *')].some(
          (box) => box.scrollWidth > box.clientWidth,
        ),
      ),
  });
}
