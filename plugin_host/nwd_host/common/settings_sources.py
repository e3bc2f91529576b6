"""The precedence of the settings' sources. Importing pydantic-settings takes 30 ms, so `settings` does it lazily."""

from pydantic_settings import BaseSettings, InitSettingsSource, PydanticBaseSettingsSource, SettingsConfigDict

from nwd_host.common.environment import read_environment
from nwd_host.common.settings import Settings, read_config


class EffectiveSettings(BaseSettings, Settings):
    """Settings whose constructor takes the flags, and reads the other values from the environment and config.json."""

    # Validation would convert integer defaults of float fields, which replies and messages display.
    model_config = SettingsConfigDict(validate_default=False)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """Return the sources of `settings_cls` in descending precedence, starting with the flags `init_settings`.

        The library's environment and JSON sources are not used: they do not reject a misspelled restriction.
        """
        config_source = InitSettingsSource(settings_cls, read_config())
        environment_source = InitSettingsSource(settings_cls, read_environment(cls.model_fields))
        return init_settings, environment_source, config_source
