import { HELM_RELEASES } from '../../apis/helm/types.js';
import type { JsonObject } from '../../apis/meta/json.js';
import { objectPath, type Application } from './application.js';
import { Requests } from './requests.js';

/** The floor converts nothing, so its requests name an application's release and carry a release. */
export class FloorRequests extends Requests {
  override pathOf(application: Application): string {
    const { kind, name } = application;
    const release = { ...application, kind: { ...kind, plural: HELM_RELEASES.plural }, name: `${kind.prefix}${name}` };
    return objectPath(this.group, release);
  }

  override get specPath(): string[] {
    return ['spec', 'values'];
  }

  protected override manifestOf(application: Application): JsonObject {
    return this.population.releaseOf(application);
  }
}
