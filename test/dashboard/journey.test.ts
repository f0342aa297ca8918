import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'chai';
import type { Browser, Page, Request } from 'playwright-core';
import { DEFINITIONS } from '../support/objects.js';
import { until } from '../support/until.js';
import { launchChromium } from './browser.js';
import { Platform, PLATFORM_TALOS, PUBLIC_FACTORY, SHOP } from './platform.js';
import { serveConsole } from './site.js';

const { DASHBOARD_DIST, DASHBOARD_MANIFESTS, DASHBOARD_SCREENSHOTS } = process.env;
const PATIENCE_SECONDS = 60;

describe("Cozystack's dashboard, in Chromium", function () {
  this.timeout(300_000);
  let platform: Platform;
  let site: Awaited<ReturnType<typeof serveConsole>>;
  let browser: Browser;
  let page: Page;
  let screenshots = 0;
  /** The console shows the server's refusals as alerts. */
  const alerts: string[] = [];
  const openWatches = new Set<Request>();

  const button = (name: string) => page.getByRole('button', { name, exact: true });
  const link = (name: string) => page.getByRole('link', { name, exact: true });
  const row = (name: string) => page.getByRole('row').filter({ has: page.getByRole('cell', { name, exact: true }) });
  const storageClasses = () => page.locator('select', { hasText: 'replicated (default)' });

  async function screenshot(name: string) {
    if (!DASHBOARD_SCREENSHOTS) return;
    const file = `${String(++screenshots).padStart(2, '0')}-${name.replace(/\W+/g, '-')}.png`;
    await page.screenshot({ path: path.join(DASHBOARD_SCREENSHOTS, file) });
  }

  function whenWatching(...plurals: string[]) {
    const isWatched = (plural: string) => [...openWatches].some((watch) => watch.url().includes(`/${plural}?`));
    return until(`the page to watch ${plurals.join(' and ')}`, () => plurals.every(isWatched), PATIENCE_SECONDS);
  }

  async function open(route: string) {
    await page.goto('about:blank');
    openWatches.clear();
    await page.goto(site.url + route);
  }

  async function openForm(definition: string, name: string) {
    await open('/marketplace/all');
    await page.locator(`main a[href$="/${definition}"]`).click();
    await page.locator('label:text("Name") + input').first().fill(name);
  }

  async function submit(label: 'Deploy' | 'Save', name: string) {
    await button(label).click();
    await until('an answer', async () => alerts.length || (await link('Overview').isVisible()), PATIENCE_SECONDS);
    expect(alerts).to.eql([]);
    await page.getByRole('heading', { name, exact: true }).waitFor();
  }

  async function refusal() {
    await button('Deploy').click();
    return until('an alert', () => alerts.shift(), PATIENCE_SECONDS);
  }

  before(async () => {
    if (!DASHBOARD_DIST || !fs.existsSync(path.join(DASHBOARD_DIST, 'index.html'))) {
      throw new Error(
        "Set DASHBOARD_DIST to the folder with the built console's index.html. See docs/development/testing.md#the-console.",
      );
    }
    browser = await launchChromium();
    platform = await Platform.start(DASHBOARD_MANIFESTS?.split(path.delimiter).filter(Boolean));
    site = await serveConsole(DASHBOARD_DIST, platform.user, platform.cluster.controlPlane.pki.serving);
    page = await browser.newPage({ ignoreHTTPSErrors: true, viewport: { width: 1280, height: 800 } });
    page.setDefaultTimeout(PATIENCE_SECONDS * 1000);
    // The test reaches nothing but the site, whatever a build of the console links to.
    await page.route(
      (url) => url.origin !== site.url,
      (route) => route.abort(),
    );
    page.on('dialog', (dialog) => {
      if (dialog.type() === 'alert') alerts.push(dialog.message());
      return dialog.accept();
    });
    page.on(
      'response',
      (reply) => reply.ok() && reply.url().includes('watch=true') && openWatches.add(reply.request()),
    );
    page.on('requestfinished', (request) => openWatches.delete(request));
    page.on('requestfailed', (request) => openWatches.delete(request));
  });

  afterEach(async function () {
    alerts.length = 0;
    await screenshot(this.currentTest!.title);
  });

  after(async () => {
    await browser?.close();
    site?.close();
  });

  describe('a new user', () => {
    it('picks a tenant from those that are theirs', async () => {
      await open('/');
      await button('root').click();
      await button('shop').waitFor();
      expect(await button('stranger').count()).to.equal(0);
      await button('shop').click();

      await open('/');
      await button('shop').click();
      await button('root').waitFor();
    });

    it('creates a Postgres from the form', async () => {
      await openForm('postgres', 'orders');
      await page.locator('#root_replicas').fill('3');
      await until('the default class', async () => (await storageClasses().inputValue()) === 'replicated');
      await screenshot('the form');
      await submit('Deploy', 'orders');
      expect(await platform.storedValues('postgres-orders')).to.include({ replicas: 3, storageClass: 'replicated' });
    });

    it('sees it in the list, and sees it turn ready', async () => {
      await button('Back').click();
      await row('orders').getByText('Unknown').waitFor();
      await platform.markReady('postgres-orders', '1.2.3');
      await row('orders').getByText('Ready', { exact: true }).waitFor();
      await row('orders').getByText('1.2.3').waitFor();
    });

    it('edits it, which changes that one value', async () => {
      const before = await platform.storedValues('postgres-orders');
      await row('orders').click();
      await button('Edit').click();
      await page.locator('#root_replicas').fill('4');
      await submit('Save', 'orders');
      await page.getByText('replicas: 4').waitFor();
      expect(await platform.storedValues('postgres-orders')).to.eql({ ...before, replicas: 4 });
    });

    it('reads its Secrets, and no others', async () => {
      await platform.addPostgresSecret('orders', 'orders-superuser', { password: 'hidden' }, { forTenants: false });
      await platform.addPostgresSecret('other', 'other-credentials', { password: 'unrelated' });
      await platform.addPostgresSecret('orders', 'orders-credentials', { password: 'open sesame' });
      await link('Secrets').click();
      await page.getByText('orders-credentials').click();
      await page.getByTitle('Reveal', { exact: true }).click();
      await page.getByText('open sesame').waitFor();
      expect(await page.getByText(/orders-superuser|other-credentials/).count()).to.equal(0);
    });

    it('finds it on the overview, which watches every kind at once', async () => {
      const { items } = await platform.user.must<any>('get', DEFINITIONS);
      const shown = items.filter(({ spec }: any) => !spec.dashboard?.module && spec.application.kind !== 'Tenant');
      await open('/console');
      await whenWatching(...shown.map(({ spec }: any) => spec.application.plural));
      await page.locator('main').getByText('orders', { exact: true }).waitFor();
    });

    it('deletes it', async () => {
      await page.locator('main').getByText('orders', { exact: true }).click();
      await button('Delete').click();
      await button('Deploy the first one').waitFor();
      expect(await platform.storedValues('postgres-orders')).to.be.undefined;
    });
  });

  describe('a refusal', () => {
    it('names a bad name', async () => {
      await openForm('postgres', 'My_Orders');
      expect(await refusal()).to.match(/"My_Orders" is invalid: metadata\.name: /);
    });

    it('names every bad field of the YAML editor', async () => {
      await openForm('postgres', 'typo');
      await button('YAML').click();
      await page.locator('.monaco-editor .view-lines').click();
      await page.keyboard.press('ControlOrMeta+A');
      await page.keyboard.insertText('spec: {replicas: many, version: v1}');
      await page.locator('.monaco-editor').getByText('many').waitFor();
      expect(await refusal())
        .to.include('spec.replicas: Invalid value')
        .and.include('spec.version: Unsupported value: "v1"');
      expect(await platform.storedValues('postgres-typo')).to.be.undefined;
    });

    it('says that the platform defaults are unreadable, and the same form works later', async () => {
      await openForm('kubernetes-nodes', 'late-workers');
      await platform.whileSecretsAreUnreadable(async () => {
        const reply = page.waitForResponse((response) => response.request().method() === 'POST');
        expect(await refusal()).to.include('cozystack-values');
        expect((await reply).status()).to.equal(503);
        expect(await platform.storedValues('kubernetes-nodes-late-workers')).to.be.undefined;
      });
      await submit('Deploy', 'late-workers');
    });
  });

  describe('a pool from the untouched form', () => {
    it('keeps the public image factory, and drift lists it', async () => {
      await openForm('kubernetes-nodes', 'public-workers');
      await submit('Deploy', 'public-workers');
      const { talos } = await platform.storedValues('kubernetes-nodes-public-workers');
      expect(talos.imageFactoryURL).to.equal(PUBLIC_FACTORY);
      const { stdout, stderr } = await platform.drift();
      expect(stdout, stderr).to.include('public-workers').and.include(PUBLIC_FACTORY);
    });

    it("gets the platform's values with overSchemaDefault, and keeps them when it is saved", async () => {
      await platform.fillPoolsFromForms();
      await openForm('kubernetes-nodes', 'filled-workers');
      await submit('Deploy', 'filled-workers');
      const created = await platform.storedValues('kubernetes-nodes-filled-workers');
      expect(created.talos).to.include(PLATFORM_TALOS);

      await button('Edit').click();
      await page.locator('#root_maxReplicas').fill('5');
      await submit('Save', 'filled-workers');
      expect(await platform.storedValues('kubernetes-nodes-filled-workers')).to.eql({ ...created, maxReplicas: 5 });
      const { stdout, stderr } = await platform.drift();
      expect(stdout, stderr).to.include('public-workers').and.not.include('filled-workers');
    });
  });

  describe('an open page', () => {
    /** Waits until the page has lost the watches that it had, and holds new ones. */
    async function across(disruption: () => Promise<unknown>, ...plurals: string[]) {
      await whenWatching(...plurals);
      await platform.leaseRenewal();
      openWatches.clear();
      await disruption();
      await whenWatching(...plurals);
    }

    async function expectToGoOnUpdating(name: string, disruption: () => Promise<unknown>) {
      await open('/console/postgreses');
      await across(disruption, 'postgreses', 'tenantnamespaces');
      await platform.addPostgres(name);
      await row(name).waitFor();
      await platform.addTenant(`${SHOP}-${name}`);
      await button('shop').click();
      await button(`shop-${name}`).waitFor();
    }

    it('goes on updating after a restart, on an idle cluster', () =>
      expectToGoOnUpdating('restarted', () => platform.deployment.restart()));

    for (const how of ['stop', 'kill'] as const) {
      it(`goes on updating when one of two replicas gets a ${how}`, async () => {
        await platform.deployment.addReplica();
        // Both replicas see this change, and so hold the same version.
        await platform.addPostgres(`before-${how}`);
        await expectToGoOnUpdating(how, () => platform.deployment.removeReplica(how));
      });
    }

    it("reads a form's dropdowns again after a restart, and can still send it", async () => {
      await openForm('postgres', 'patient');
      await whenWatching('options');
      await platform.addStorageClass('local');
      await platform.deployment.restart();
      await storageClasses().selectOption('local');
      await submit('Deploy', 'patient');
      expect(await platform.storedValues('postgres-patient')).to.include({ storageClass: 'local' });
    });
  });
});
