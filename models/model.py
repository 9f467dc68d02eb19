"""A bundle in memory, ready to judge slides."""

from dataclasses import dataclass

from models.bundle import REFERENCE_FILE, STARTER_BUNDLE, Bundle, Manifest
from models.grading.trees import Trees
from models.networks.ensembles import Ensembles, load_ensembles
from models.networks.int8 import INT8_ALONE, Int8Pass, load_int8_pass
from models.networks.openvino_runtime import OpenVinoRuntime
from models.networks.runtime import Runtime, choose_runtime
from models.networks.shared_backbone import SharedBackbone
from models.quality.organ import OrganTest
from models.quality.out_of_distribution import Reference


@dataclass(frozen=True)
class Model:
    manifest: Manifest
    ensembles: Ensembles
    trees: Trees
    reference: Reference
    int8: Int8Pass | None = None  # it scores first; `ensembles` then run in float32
    organ_test: OrganTest | None = None

    @property
    def first_ensembles(self) -> Ensembles:
        return self.int8 or self.ensembles

    @property
    def device(self) -> str:
        return INT8_ALONE if self.int8 else self.ensembles.runtime.device

    @classmethod
    def load(cls, bundle: Bundle, runtime: Runtime | None = None) -> "Model":
        folder, manifest = bundle.folder, bundle.manifest
        runtime = runtime or choose_runtime()
        int8 = load_int8_pass(folder, manifest.recipe, runtime)
        ensembles = int8.exact if int8 else load_ensembles(folder, manifest.recipe, runtime)
        reference, organ_test = Reference.load(folder / REFERENCE_FILE), None
        if reference.organ_scale:
            organ_test = (
                OrganTest(reference.organ_classifier, ensembles.embedder)
                if reference.organ_classifier
                else OrganTest.borrowed(STARTER_BUNDLE / REFERENCE_FILE, ensembles.runtime)
            )
        model = cls(manifest, ensembles, Trees.load(folder), reference, int8, organ_test)
        if not (organ_test and model.has_room_for_checks):  # otherwise beside the first slide's checks
            model.warm_up()
        return model

    def warm_up(self) -> None:
        if isinstance(first := self.first_ensembles, SharedBackbone):
            first.warm_up(self.reference.patches.deep.shape[1])

    @property
    def has_room_for_checks(self) -> bool:
        """Beside the scoring. Other networks are too large for that, or bring what the checks need."""
        return isinstance(self.ensembles, SharedBackbone) and isinstance(
            self.ensembles.runtime, OpenVinoRuntime
        )

    @property
    def organ_limit(self) -> float:
        """The organ score that gives a warning."""
        return self.manifest.familiar_distance / (self.reference.organ_scale or 1)
